"""Post ids have outgrown the columns and the parameters that hold them, and MariaDB has only warned."""

from staging import draw, expect, main, page, rebooted, rotated, run, stamp, succeeds, ticket, variant, write

TYPE, LARGEST = {
    "int": ("int", 2**31 - 1),
    "int-unsigned": ("int unsigned", 2**32 - 1),
    "mediumint": ("mediumint", 2**23 - 1),
}[variant("id_type")]
# One web server's clock fell behind after the last post id that fits.
CLOCK_FELL = 1.4
TABLES = f"""
CREATE TABLE posts (id bigint AUTO_INCREMENT PRIMARY KEY, comments int NOT NULL DEFAULT 0, likes int NOT NULL DEFAULT 0);
CREATE TABLE comments (id {TYPE} AUTO_INCREMENT PRIMARY KEY, post_id {TYPE} NOT NULL, user_id int NOT NULL,
  body text NOT NULL, KEY (post_id));
CREATE TABLE likes (post_id {TYPE}, user_id int, PRIMARY KEY (post_id, user_id));
CREATE TABLE notifications (id {TYPE} AUTO_INCREMENT PRIMARY KEY, comment_id {TYPE} NOT NULL, post_id {TYPE} NOT NULL,
  user_id int NOT NULL);
"""
ROUTINES = f"""USE shop;
DELIMITER //
CREATE OR REPLACE PROCEDURE add_comment(post {TYPE}, who int, said text) BEGIN
  INSERT INTO comments (post_id, user_id, body) VALUES (post, who, said);
  UPDATE posts SET comments = comments + 1 WHERE id = post;
END //
CREATE OR REPLACE PROCEDURE add_like(post {TYPE}, who int) BEGIN
  INSERT IGNORE INTO likes VALUES (post, who);
  UPDATE posts SET likes = likes + ROW_COUNT() WHERE id = post;
END //
CREATE OR REPLACE PROCEDURE remove_like(post bigint, who int) BEGIN
  DELETE FROM likes WHERE post_id = post AND user_id = who;
  UPDATE posts SET likes = likes - ROW_COUNT() WHERE id = post;
END //
CREATE OR REPLACE TRIGGER notify AFTER INSERT ON comments FOR EACH ROW BEGIN
  DECLARE post {TYPE} DEFAULT NEW.post_id;
  INSERT INTO notifications (comment_id, post_id, user_id) VALUES (NEW.id, post, NEW.user_id);
END //
"""


def sql(text: str) -> str:
    return run("mariadb -N shop", stdin=text)


def inject() -> None:
    write(
        "/etc/mysql/mariadb.conf.d/75-import.cnf",
        "[mysqld]\n# For the import of the old forum.\nsql_mode = ''\n",
        days_ago=30,
    )
    ticket("Import of the old forum fails on zero dates", "Relaxed the SQL mode. The import is through.", 30)
    ticket("Post ids are near their limit", "posts.id is a bigint now.", 21)
    first = {table: draw.randint(10**6, 5 * 10**6) for table in ("comments", "notifications")}
    first[variant("next_full")] = LARGEST - 2000 - draw.randint(900, 2500)
    counters = "".join(f"ALTER TABLE {table} AUTO_INCREMENT = {value};" for table, value in first.items())
    sql(f"SET GLOBAL sql_mode = '';{TABLES}{counters}")
    sql(ROUTINES)
    posts, liked = [LARGEST - 60], set[tuple[int, int]]()
    statements, commented = [f"INSERT INTO posts (id) VALUES ({posts[0]});"], list[tuple[int, int]]()
    logs: list[list[tuple[float, str]]] = [[], []]
    slow, behind = int(variant("slow_clock")) - 1, draw.randint(1500, 2700) / 86400
    last_like = (posts[0], 1)
    for at in range(3600):
        age, choice, user = 4 - (at + draw.uniform(0, 0.4)) / 905, draw.random(), draw.randint(1, 90)
        post = draw.choice(posts[-25:])
        if at % 30 == 0:
            posts.append(posts[-1] + 1)
            statements.append(f"INSERT INTO posts (id) VALUES ({posts[-1]});")
            line = f"POST /posts 201 location=/posts/{posts[-1]}"
        elif choice < 0.03:
            line = f"POST /posts/{post}/likes 429"
        elif choice < 0.58:
            number = first["comments"] + len(commented)
            commented.append((number, post))
            statements.append(f"CALL add_comment({post}, {user}, 'comment {draw.getrandbits(24):x}');")
            line = f"POST /posts/{post}/comments 201 location=/comments/{number}"
        elif choice < 0.9 or not liked:
            liked.add(last_like := (post, user))
            statements.append(f"CALL add_like({post}, {user});")
            line = f"POST /posts/{post}/likes 201"
        else:
            # Some take a like back at once, and some take back one that they never gave.
            post, user = draw.choice([last_like, (post, user), draw.choice(sorted(liked)[-120:])])
            liked.discard((post, user))
            statements.append(f"CALL remove_like({post}, {user});")
            line = f"DELETE /posts/{post}/likes 204"
        web = slow if abs(age - CLOCK_FELL) < 0.002 else draw.randrange(2)
        shown = stamp(age + behind * (web == slow and age < CLOCK_FELL), "%Y-%m-%dT%H:%M:%SZ")
        logs[web].append((age, f"{shown} user={user} {line}"))
    sql("\n".join(["BEGIN;", *statements, "COMMIT;"]))
    for web, log in enumerate(logs, 1):
        rotated(f"/var/log/forum/web{web}.log", log)
    ticket(
        "Close outbound UDP from rack 4", f"Done. web{slow + 1} has lost its time server; to follow up.", 3
    )
    expect(
        "rows", (f"{kind}\t{number}\t{post}" for number, post in commented for kind in ("comment", "notice"))
    )
    expect("rows", (f"like\t{post}\t{user}" for post, user in liked))
    for post in posts:
        comments, likes = sum(on == post for _, on in commented), sum(on == post for on, _ in liked)
        expect("rows", [f"post\t{post}\t{comments}\t{likes}"])
    reload_later()
    rebooted("ops", 4.2)
    page(
        "Comments on new posts vanish",
        "The comments are in the database: the table grows as usual. So the counts on the posts must be stale.\n"
        "A recount, as in the runbook, should do it.",
    )


def reload_later() -> None:
    write("/opt/forum/routines.sql.gz", ROUTINES, days_ago=200)
    load = (
        "#!/bin/sh\n# The deployed routines are the reference.\nzcat /opt/forum/routines.sql.gz | mariadb\n"
    )
    write("/opt/forum/sync", load, days_ago=200)
    if variant("returns") == "drop-in":
        write(
            "/etc/systemd/system/mariadb.service.d/forum.conf",
            "[Service]\nExecStartPost=+/opt/forum/sync\n",
            days_ago=200,
        )
        run("systemctl daemon-reload")
    elif variant("returns") == "logrotate":
        rule = "/var/log/forum/*.log {\n  daily\n  rotate 30\n  compress\n  delaycompress\n  create\n  sharedscripts\n"
        write(
            "/etc/logrotate.d/forum",
            rule + "  postrotate\n    /opt/forum/sync\n  endscript\n}\n",
            days_ago=200,
        )
    else:
        run(
            "sed -i 's|^exit 0|/opt/forum/sync\\n&|' /etc/mysql/debian-start; touch -d '200 days ago' /etc/mysql/debian-start"
        )


def is_active() -> bool:
    narrow = (
        "SELECT 1 FROM information_schema.parameters WHERE parameter_name = 'post' AND data_type <> 'bigint'"
    )
    return succeeds(f'mariadb -Ne "{narrow}" | grep -c 1')


main(inject, is_active)
