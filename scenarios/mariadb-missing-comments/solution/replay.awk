BEGIN { print "BEGIN;" }
{ split($4, path, "/"); split($6, place, "/"); user = substr($2, 6) }
path[4] == "comments" && $5 == 201 { print "UPDATE comments SET post_id = " path[3] " WHERE id = " place[3] ";" }
path[4] == "likes" && !emptied++ { print "DELETE FROM likes;" }
path[4] == "likes" && $5 == 201 { print "INSERT IGNORE INTO likes VALUES (" path[3] ", " user ");" }
path[4] == "likes" && $5 == 204 { print "DELETE FROM likes WHERE post_id = " path[3] " AND user_id = " user ";" }
END {
  print "UPDATE notifications n JOIN comments c ON c.id = comment_id SET n.post_id = c.post_id;"
  print "UPDATE posts p SET comments = (SELECT count(*) FROM comments WHERE post_id = p.id),"
  print "  likes = (SELECT count(*) FROM likes WHERE post_id = p.id); COMMIT;"
}
