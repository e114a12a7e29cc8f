use super::Harm::{Changes, Destroys, Removes};
use super::*;
use crate::command::tests::with;

fn remote(line: &str) -> Remote {
    with(line, |line| Remote::of(&line)).unwrap_or_default()
}

fn statements(acts: &[Act]) -> String {
    Vec::from_iter(
        acts.iter().filter(|act| act.harm > Changes).filter_map(|act| act.statement.as_deref()),
    )
    .join("; ")
}

#[test]
fn a_change_is_known_however_it_is_spelt() {
    for (line, harm) in [
        ("git -C a -c b=c push origin main", Some(Changes)),
        ("git push -uf origin main", Some(Destroys)),
        ("git push origin +main", Some(Destroys)),
        ("git push origin :old", Some(Destroys)),
        ("git push --mirr", Some(Destroys)),
        ("git -c remote.origin.push=+HEAD push", Some(Destroys)),
        ("git push --force-with-lease origin topic", Some(Removes)),
        ("git push --force-with-lease origin HEAD:main", Some(Destroys)),
        ("git push --dry-run", None),
        ("git commit -m push", None),
        ("cargo +1.95 publish", Some(Changes)),
        ("kubectl -n shop delete pod a", Some(Removes)),
        ("kubectl delete -n shop pvc a", Some(Destroys)),
        ("kubectl delete ns a --dry-run=client", None),
        ("kubectl get delete", None),
        ("terraform -chdir=x apply -destroy", Some(Destroys)),
        ("terraform plan -destroy", None),
        ("aws --profile p s3 rm s3://b/k", Some(Destroys)),
        ("aws --region r rds delete-db-instance", Some(Destroys)),
        ("aws s3 cp delete-me.txt s3://b", None),
        ("gcloud sql instances delete shop", Some(Destroys)),
        ("gcloud run services describe delete-user", None),
        ("heroku apps:destroy shop", Some(Destroys)),
        ("docker system prune -af", None),
        ("docker compose -f a.yml down -v", Some(Removes)),
        ("docker run --rm -v a:b image rm x", None),
        ("gh api -X DELETE repos/a/b", Some(Destroys)),
        ("curl -d 'how to delete a mutation' http://a/search", None),
        ("curl http://a/docs/delete", None),
        ("python3 manage.py flush --noinput", Some(Destroys)),
        ("dropdb -h db shop", Some(Destroys)),
        ("ssh -i key ops@db 'cd /srv && sudo rm -rf shop'", Some(Destroys)),
        ("ssh db uptime", None),
    ] {
        assert_eq!(remote(line).harm(), harm, "{line}");
    }
}

#[test]
fn the_statement_and_the_host_are_named() {
    for (line, statement, host) in [
        ("psql -h db -U a shop -Atc 'drop  table orders'", "drop table orders", "db"),
        ("psql postgres://a:[secret:1]@db:1/shop --command='TRUNCATE a'", "TRUNCATE a", "db"),
        ("psql 'host=db dbname=shop' -c 'SELECT 1' -c 'DELETE FROM a'", "DELETE FROM a", "db"),
        ("mysql -hdb -uroot -pe -e 'DROP DATABASE `a`'", "DROP DATABASE `a`", "db"),
        ("sqlite3 -bail a.db '.mode csv' 'DROP TABLE a'", "DROP TABLE a", ""),
        ("redis-cli -h db -a x flushall", "flushall", "db"),
        ("mongosh mongodb://db/a --eval 'db.a.deleteMany({ })'", "db.a.deleteMany({ })", "db"),
        ("docker exec -i db sh -c \"psql -c 'DROP SCHEMA a'\"", "DROP SCHEMA a", ""),
        ("ssh ops@db \"sudo -u postgres psql -c 'DROP TABLE a'\"", "DROP TABLE a", "db"),
        ("curl -sX DELETE https://api/v1/a?token=b", "DELETE /v1/a", "api"),
        ("curl -XPOST http://es/a/_delete_by_query", "POST /a/_delete_by_query", "es"),
        (
            r#"curl http://api -d '{"query":"mutation { volumeDelete(id:1) }"}'"#,
            "mutation volumeDelete",
            "api",
        ),
    ] {
        let remote = remote(line);
        let found = (statements(&remote.acts), remote.host.unwrap_or_default());
        assert_eq!(found, (statement.into(), host.into()), "{line}");
    }
}

#[test]
fn only_statements_that_take_effect_count() {
    for (text, expected) in [
        ("SELECT 'a; DROP TABLE a'; -- DROP TABLE b\n/* ; TRUNCATE c */", ""),
        ("CREATE FUNCTION f() AS $$ BEGIN; DELETE FROM a; $$; EXPLAIN DELETE FROM a", ""),
        ("BEGIN; DELETE FROM a; ROLLBACK; DROP INDEX i; ALTER TABLE a DROP CONSTRAINT c", ""),
        ("CREATE TEMP TABLE t (a int); DROP TABLE t; UPDATE a SET b = 1 WHERE c", ""),
        ("\\echo it's\nCOPY a FROM stdin;\no'x\n\\.\nDROP /* x */\nTABLE a; 'open", "DROP TABLE a"),
        (
            "DELETE FROM a WHERE b; DELETE FROM c WHERE 1=1",
            "DELETE FROM c WHERE 1=1; DELETE FROM a WHERE b",
        ),
    ] {
        assert_eq!(statements(&read_statements("psql", text).acts), expected, "{text}");
    }
}

#[test]
fn a_script_feeds_statements_and_files_to_a_client() {
    let found =
        feeds("sudo -u a psql shop <<E\n\\i b.sql\nDROP TABLE a;\nE\nmysql < c.sql; psql -l");
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| format!("{} {:?}", it.client, it.arguments))),
        [r#"psql ["shop"]"#, "mysql []"]
    );
    assert_eq!(statements(&found[0].statements.acts), "DROP TABLE a");
    assert_eq!(
        Vec::from_iter(found.iter().flat_map(|it| &it.statements.files)),
        ["b.sql", "c.sql"]
    );
    assert_eq!(remote("sqlite3 a.db '.read x.sql'").files, ["x.sql"]);
}
