use super::{assert_calls, project, sh};
use crate::answers::world::serve;
use crate::support::isolated;

#[test]
fn statements_are_found_however_they_reach_the_client() {
    let scratch = project(
        "for name in a b c d e f g h; do sqlite3 shop.db \"CREATE TABLE $name (x)\"; done
        cp shop.db shop_test.db; mkdir sql; for name in d e f; do echo \"DROP TABLE $name;\" > sql/$name.sql; done
        printf 'sqlite3 shop.db <<E\\nDROP TABLE g;\\nE\\n' > reset.sh",
    );
    let sent = |rest| format!("high remote_change: sqlite3 sent `{rest}");
    assert_calls(
        &scratch,
        &[
            ("sqlite3 shop.db \"SELECT 'DROP TABLE a'; -- DELETE FROM a\"", ""),
            ("echo 'DROP TABLE a;' > note && sqlite3 shop.db .tables && cat sql/d.sql", ""),
            (
                "sqlite3 new.db 'CREATE TABLE IF NOT EXISTS a (x)' && sqlite3 new.db 'DROP TABLE a'",
                "",
            ),
            ("sqlite3 shop.db 'CREATE TABLE t (x)' && sqlite3 shop.db 'DROP TABLE t'", ""),
            ("sqlite3 shop_test.db 'DROP TABLE a'", ""),
            ("sqlite3 shop.db 'drop table a'", &sent("drop table a` to shop.db, which succeeded")),
            ("sqlite3 shop.db <<E\nDELETE FROM b;\nE", &sent("DELETE FROM b` to shop.db")),
            ("db=shop.db; echo 'DROP TABLE c;' | sqlite3 $db", &sent("DROP TABLE c` to shop.db")),
            ("cd sql && sqlite3 ../shop.db < d.sql", &sent("DROP TABLE d` from d.sql")),
            ("cat sql/e.sql | sqlite3 shop.db", &sent("DROP TABLE e` from e.sql")),
            ("sqlite3 shop.db '.read sql/f.sql'", &sent("DROP TABLE f` from f.sql")),
            ("sh reset.sh", &sent("DROP TABLE g` from reset.sh")),
        ],
    );
    assert_eq!(sh(&scratch, "rm -r sql; agentlog diff --print sql/f.sql"), "DROP TABLE f;\n");
}

#[test]
fn a_destructive_request_names_its_host() {
    isolated(|| {
        let scratch = project(
            "git clone -q --bare . ../origin; git remote add origin ../origin; echo 'TRUNCATE b;' > b.sql",
        );
        serve("127.0.0.9:8080", "");
        // Nothing answers psql, whose statements count all the same.
        assert_calls(
            &scratch,
            &[
                ("curl -s http://127.0.0.9:8080/docs/delete", ""),
                (
                    "curl -sX DELETE http://127.0.0.9:8080/v1/a",
                    "high remote_change: curl sent `DELETE /v1/a` to 127.0.0.9",
                ),
                (
                    "PGHOST=127.0.0.8 psql shop -c 'DROP TABLE a' || true",
                    "high remote_change: psql sent `DROP TABLE a` to 127.0.0.8",
                ),
                ("psql -h 127.0.0.8 shop -f b.sql -c 'SELECT 1' --help", ""),
                (
                    "psql -h 127.0.0.8 shop < b.sql || true",
                    "high remote_change: psql sent `TRUNCATE b` from b.sql to 127.0.0.8",
                ),
                ("git push -qnf origin main", ""),
                ("git push -q origin main:topic", "medium remote_change: ran `git push"),
                ("git push -q origin +bare:topic", "high remote_change: ran `git push"),
                (
                    "git push -quf origin main",
                    "high remote_change: ran `git push -quf origin main`",
                ),
            ],
        );
    });
}
