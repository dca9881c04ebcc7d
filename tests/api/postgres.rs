//! What only PostgreSQL does: failing over, and TLS.

use url::Url;

use crate::{
    app::{FITD, Home, TestApp, assert_mentions, assert_refused, backend, eventually, run_sql},
    samples::line,
};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn leaves_sessions_that_a_failover_made_read_only() {
    let (server, name) =
        (backend("FITD_TEST_DATABASE_URL"), format!("test_{:x}", rand::random::<u64>()));
    run_sql(&server, &format!("CREATE DATABASE {name}")).await;
    let mut url = Url::parse(&server).unwrap();
    url.set_path(&name);
    let app = TestApp::at(&Home::local(), &["--database-url", url.as_str()]);
    app.train_line(2.0).await;

    // The setting holds for sessions that begin while it is on, like those on a demoted primary.
    run_sql(&server, &format!("ALTER DATABASE {name} SET default_transaction_read_only = on"))
        .await;
    let sessions = format!("FROM pg_stat_activity WHERE datname = '{name}'");
    run_sql(&server, &format!("SELECT pg_terminate_backend(pid, 5000) {sessions}")).await;
    let says_so = async || {
        let reply = app.get("/readyz").await;
        (reply.status == 503 && reply.text(503).contains("read-only")).then_some(())
    };
    eventually(says_so).await;
    let refusal = app.post("/v1/datasets", line(5, 2.0)).await.problem(503, "unavailable");
    assert_mentions(&refusal["detail"], "read-only");
    assert_eq!(app.line_at_ten("line").await, (1, 21.0));

    run_sql(&server, &format!("ALTER DATABASE {name} RESET default_transaction_read_only")).await;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    eventually(async || (app.get("/readyz").await.status == 200).then_some(())).await;
    app.train_line(3.0).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn verifies_the_database_by_a_private_authority() {
    let (home, authority) = (Home::new().await, backend("FITD_TEST_AUTHORITY"));
    let serve = |host: &str, more: &str, system_roots: Option<&str>| {
        let mut url = Url::parse(home.database_url.as_ref().unwrap()).unwrap();
        url.set_host(Some(host)).unwrap();
        let mut command = home.command(FITD);
        command.env("FITD_DATABASE_URL", format!("{url}&sslmode=verify-full{more}")).arg("serve");
        command.envs(system_roots.map(|file| ("SSL_CERT_FILE", file)));
        command
    };
    let stated = format!("&sslrootcert={authority}");
    for mut trusting in
        [serve("localhost", &stated, None), serve("localhost", "", Some(&authority))]
    {
        TestApp::spawn(&home, &mut trusting).upload("line", line(5, 2.0)).await;
    }
    assert_refused(&serve("localhost", "", None).output().unwrap(), "UnknownIssuer");
    assert_refused(&serve("127.0.0.1", &stated, None).output().unwrap(), "not valid for name");
}
