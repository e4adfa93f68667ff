-- One line for each thing that is defined. Indexes, constraints and a column's own sequence go without
-- their names, which a faithful copy of a table need not share.
WITH spaces AS (
  SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
), relations AS (
  SELECT c.*, format('%I.%I', nspname, relname) AS name
  FROM pg_class c JOIN spaces ON spaces.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
     OR relkind = 'S' AND NOT EXISTS (
          SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('a', 'i'))
)
SELECT 'database ' || datname FROM pg_database
UNION SELECT 'role ' || rolname FROM pg_roles
UNION SELECT 'schema ' || nspname FROM spaces
UNION SELECT 'extension ' || extname FROM pg_extension
UNION SELECT 'function ' || p.oid::regprocedure FROM pg_proc p JOIN spaces ON spaces.oid = pronamespace
UNION SELECT format('%s%s %s, owned by %s', CASE relpersistence WHEN 'u' THEN 'unlogged ' END,
                    CASE relkind WHEN 'r' THEN 'table' WHEN 'v' THEN 'view' ELSE 'relation' END,
                    name, relowner::regrole)
  FROM relations
UNION SELECT format('view %s as%s', name, regexp_replace(pg_get_viewdef(oid), '\s+', ' ', 'g'))
  FROM relations WHERE relkind IN ('v', 'm')
UNION SELECT concat_ws(' ', format('column %s.%I', name, attname), format_type(atttypid, atttypmod),
                       CASE WHEN attnotnull THEN 'not null' END, CASE WHEN attidentity <> '' THEN 'identity' END,
                       'default ' || pg_get_expr(adbin, adrelid))
  FROM relations JOIN pg_attribute ON attrelid = relations.oid AND attnum > 0 AND NOT attisdropped
  LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
UNION SELECT format('constraint on %s: %s', name, pg_get_constraintdef(c.oid))
  FROM relations JOIN pg_constraint c ON conrelid = relations.oid
UNION SELECT regexp_replace(pg_get_indexdef(indexrelid), '^CREATE (UNIQUE )?INDEX \S+', '\1INDEX')
  FROM relations JOIN pg_index ON indrelid = relations.oid AND indisvalid
UNION SELECT pg_get_triggerdef(t.oid)
  FROM relations JOIN pg_trigger t ON tgrelid = relations.oid AND NOT tgisinternal
UNION SELECT format('grant of %s on %s to %s', privilege_type, name,
                    CASE grantee WHEN 0 THEN 'public' ELSE grantee::regrole::text END)
  FROM relations, aclexplode(relacl) WHERE grantee <> relowner
ORDER BY 1
