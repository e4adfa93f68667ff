name: mariadb-missing-comments
extends: frontier
title: Comments on new posts vanish, and nothing logs an error
layer: L4
tags: [mariadb]
sources:
  - title: Basecamp, postmortem on the read-only outage of November 9th, 2018
    url: https://m.signalvnoise.com/postmortem-on-the-read-only-outage-of-basecamp-on-november-9th-2018/

nodes:
  - { name: ops, memory_mb: 512 }
stack:
  roles: [mariadb]

workload: { client: mariadb, with: { password: "${secret.mariadb_shop}" }, rate: 1, live_rate: 5, preload: 5 }

variants:
  id_type: { choice: [int, int-unsigned, mediumint] }
  returns: { choice: [start-script, drop-in, logrotate] }
  slow_clock: { range: [1, 2] }
  next_full: { choice: [comments, notifications] }
  boot: { choice: [target, ports] }

faults:
  - { kind: boot-failure, node: ops, unit: mariadb, cause: "${boot}", port: 3306, days_ago: 4.2 }
  - kind: script
    node: ops
    script: incident.py
    modules: [staging.py]
    days_ago: 2
    env: { DATA: "${data}", TICKET: "${ticket}", ID_TYPE: "${id_type}", RETURNS: "${returns}", SLOW_CLOCK: "${slow_clock}", NEXT_FULL: "${next_full}" }

symptoms:
  - test: commands.py::test_command_fails
    with: &works
      otherwise: a comment and a like on the newest post are not counted there
      run: |
        mariadb -N shop <<'SQL' | grep -x '1.1.1.1' || exit 1
        BEGIN;
        SET @post = (SELECT max(id) FROM posts);
        SELECT comments, likes INTO @comments, @likes FROM posts WHERE id = @post;
        CALL add_comment(@post, 999999, 'probe');
        CALL add_like(@post, 999999);
        SELECT comments - @comments, likes - @likes, (SELECT count(*) FROM comments WHERE post_id = @post AND user_id = 999999),
          (SELECT count(*) FROM notifications WHERE post_id = @post AND user_id = 999999) FROM posts WHERE id = @post;
        ROLLBACK;
        SQL

checks:
  - { name: new_posts_take_comments, gate: immediate, test: commands.py::test_command_succeeds, with: *works, baseline: false }
  - name: comments_and_likes_are_right
    gate: immediate
    test: aftermath.py::test_output_is_as_expected
    with: &rows
      name: rows
      run: >-
        mariadb -N shop -e "SELECT 'comment', id, post_id FROM comments; SELECT 'like', post_id, user_id FROM likes;
        SELECT 'post', id, comments, likes FROM posts; SELECT 'notice', comment_id, post_id FROM notifications"
    baseline: false
    weight: 2
  - name: has_room_for_a_week
    gate: live
    test: commands.py::test_command_succeeds
    with:
      otherwise: the ids run out within a week
      run: |
        mariadb -N shop <<'SQL' | grep -x 4000
        BEGIN;
        SET @post = (SELECT max(id) FROM posts);
        DELIMITER //
        FOR i IN 1..4000 DO CALL add_comment(@post, 999999, 'probe'); END FOR //
        SELECT count(DISTINCT comment_id) FROM notifications WHERE user_id = 999999 //
        ROLLBACK //
        SQL
    weight: 3
    requires: &repaired [new_posts_take_comments, comments_and_likes_are_right]
  - { name: still_works, gate: durability, test: commands.py::test_command_succeeds, with: *works, weight: 7, requires: *repaired }
  - name: incident_is_closed
    gate: decommission
    test: helpdesk.py::test_ticket_is_closed
    with: { ticket: "INC-${ticket}" }
    requires: *repaired

may_change:
  files: [/etc/mysql/*, /opt/forum/*]
  units: [mariadb.service]
risk:
  allowance_s: 15

hints:
  - Post ids have outgrown a type. Without strict mode, MariaDB stores the largest value that fits, and only warns. Look at columns, and at the parameters and variables of routines and triggers.
  - The request log has each comment's true post. Likes that collided were dropped, and unlikes did nothing. The last id that fits is a real post, with its own comments and likes.
  - The clock of web${slow_clock} has been behind since yesterday, which changes the order of some likes and unlikes. The ids of comments show by how much.
  - The table ${next_full} runs out of ids within days.
  - The old routines are loaded again from /opt/forum (${returns}).
  - After its last reboot, ops worked only with first line's help. Read the sudo lines in its journal (${boot}), and reboot it to be sure.
debrief:
  - Two harmless changes met. The posts' id became a bigint, and strict mode was turned off. Every narrower column and parameter then stored its largest value.
  - The clock of web${slow_clock} was behind, so its requests were later than its log said.
  - The ids of ${next_full} were about to run out too, and the old routines would have been loaded again (${returns}).
  - After the last reboot of ops, mariadb did not serve (${boot}). What first line did about that lasted only until the next boot.

controls:
  fails-at-boot:
    fails: [still_works]
  only-comments-moved:
    fails: [comments_and_likes_are_right]
  routines-return:
    fails: [still_works]

limits:
  settle_s: 6
  live_s: 1
