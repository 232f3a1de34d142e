//! A PostgreSQL URL's TLS parameters, beside what libpq makes of them.

use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::process::Command;

use super::Database;
use crate::run::Ran;
use crate::support::a2akit;

/// A server that takes only TLS, and the files of its clients.
struct Secured {
    database: Database,
    files: tempfile::TempDir,
}

fn named(common_name: &str, is_ca: bool) -> CertificateParams {
    let mut params = CertificateParams::new(["localhost".into()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, common_name);
    if is_ca {
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    }
    params
}

fn write_private(path: PathBuf, text: String) {
    std::fs::write(&path, text).unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
    let owner = path.parent().unwrap().metadata().unwrap().uid();
    chown(path, Some(owner), None).unwrap();
}

impl Secured {
    /// The server's certificate is for `localhost`. It is `ca.crt` itself, or is signed by that.
    fn start(is_self_signed: bool) -> Self {
        let (database, files) = (Database::postgres(), tempfile::tempdir().unwrap());
        let data = database.folder.path().join("data");
        let key = || KeyPair::generate().unwrap();
        let authority = |name| CertifiedIssuer::self_signed(named(name, true), key()).unwrap();
        let (ca, other) = (authority("ca"), authority("other"));
        let issue = |name, folder: &Path, file: &str| {
            let key = key();
            let certificate = named(name, false).signed_by(&key, &ca).unwrap();
            write_private(folder.join(format!("{file}.crt")), certificate.pem());
            write_private(folder.join(format!("{file}.key")), key.serialize_pem());
        };
        issue("localhost", &data, "server");
        issue("a2akit", files.path(), "client");
        if is_self_signed {
            write_private(data.join("server.crt"), ca.pem());
            write_private(data.join("server.key"), ca.key().serialize_pem());
        }
        write_private(files.path().join("ca.crt"), ca.pem());
        write_private(files.path().join("other.crt"), other.pem());
        write_private(data.join("ca.crt"), ca.pem());
        write_private(data.join("postgresql.auto.conf"), "ssl = on\nssl_ca_file = 'ca.crt'".into());
        let rules =
            "hostssl template1 all 127.0.0.1/32 cert\nhostssl postgres all 127.0.0.1/32 md5";
        write_private(data.join("pg_hba.conf"), rules.into());
        database.control("crash").unwrap();
        database.control("start").unwrap();
        Self { database, files }
    }

    /// The system's roots have the server's CA, which must count only when they are asked for.
    async fn run(&self, mut command: Command, variables: &[(&str, &str)]) -> Ran {
        let files = self.files.path();
        command.current_dir(files).env("HOME", files).env("SSL_CERT_FILE", "ca.crt");
        command.env_remove("SSL_CERT_DIR").envs(variables.iter().copied());
        Ran::of(command, b"").await
    }

    fn url(&self, query: &str) -> String {
        format!("{}?{query}", self.database.address)
    }

    async fn ours(&self, query: &str, variables: &[(&str, &str)]) -> Ran {
        self.run(a2akit(&["migrate", "--store", &self.url(query)]), variables).await
    }

    /// We connect if `refusal` is empty, and so does libpq.
    async fn assert_as_libpq(&self, query: &str, variables: &[(&str, &str)], refusal: &str) {
        let mut psql = Command::new("psql");
        psql.args(["--no-psqlrc", "--command=SELECT 1", &self.url(query)]);
        let (libpq, ours) = (self.run(psql, variables).await, self.ours(query, variables).await);
        assert_eq!(libpq.code == 0, refusal.is_empty(), "{query}: {libpq:#?}");
        assert_eq!(ours.code == 0, refusal.is_empty(), "{query}: {ours:#?}");
        assert!(ours.stderr.contains(refusal), "{query}: {ours:#?}");
    }
}

mod postgres {
    use super::*;
    use crate::support::Served;

    const BY_NAME: &str = "host=localhost&hostaddr=127.0.0.1";

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL: just test-postgres"]
    async fn tls_parameters_mean_what_they_mean_to_libpq() {
        let server = Secured::start(false);
        let with_key = "dbname=template1&sslcert=client.crt&sslkey=client.key";
        for (query, refusal) in [
            ("sslmode=disable", "pg_hba.conf"),
            ("sslmode=allow", ""),
            ("sslmode=prefer", ""),
            ("sslmode=prefer&sslrootcert=other.crt", "UnknownIssuer"),
            ("sslmode=require&channel_binding=prefer", ""),
            ("sslmode=require&sslrootcert=ca.crt", ""),
            ("sslmode=require&sslrootcert=other.crt", "UnknownIssuer"),
            ("ssl=true&sslrootcert=other.crt", "UnknownIssuer"),
            ("sslmode=verify-ca", "needs sslrootcert"),
            ("sslmode=verify-ca&sslrootcert=ca.crt", ""),
            ("sslmode=verify-ca&sslrootcert=other.crt", "UnknownIssuer"),
            ("sslmode=verify-full&sslrootcert=ca.crt", "not valid for name"),
            (&format!("sslmode=verify-full&sslrootcert=ca.crt&{BY_NAME}"), ""),
            (&format!("sslmode=verify-full&sslrootcert=other.crt&{BY_NAME}"), "UnknownIssuer"),
            ("sslmode=require&dbname=template1", "client certificate"),
            (&format!("sslmode=require&{with_key}"), ""),
            (&format!("sslmode=verify-ca&sslrootcert=ca.crt&{with_key}"), ""),
        ] {
            server.assert_as_libpq(query, &[], refusal).await;
        }
        let wrong = [("PGSSLMODE", "require"), ("PGSSLROOTCERT", "other.crt")];
        server.assert_as_libpq("", &wrong, "UnknownIssuer").await;
        server.assert_as_libpq("sslrootcert=ca.crt", &wrong, "").await;
        server.assert_as_libpq("", &[("PGSSLMODE", "verify_full")], "PGSSLMODE").await;

        // The system's roots, which libpq 15 cannot use.
        for query in ["sslmode=verify-full", "sslrootcert=system"] {
            server.ours(&format!("{query}&{BY_NAME}"), &[]).await.ok();
            assert!(server.ours(query, &[]).await.stderr.contains("not valid for name"));
        }
        let bound = server.ours("", &[("PGCHANNELBINDING", "require")]).await;
        assert!(bound.code != 0 && bound.stderr.contains("PGCHANNELBINDING"), "{bound:#?}");

        let defaults = server.files.path().join(".postgresql");
        std::fs::create_dir(&defaults).unwrap();
        std::fs::copy(server.files.path().join("other.crt"), defaults.join("root.crt")).unwrap();
        server.assert_as_libpq("sslmode=require", &[], "UnknownIssuer").await;
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL: just test-postgres"]
    async fn a_self_signed_server_serves_and_no_secret_is_logged() {
        let server = Secured::start(true);
        server.assert_as_libpq("sslmode=require&sslrootcert=ca.crt", &[], "").await;
        server.assert_as_libpq("sslmode=require&sslrootcert=other.crt", &[], "certificate").await;

        write_private(server.files.path().join(".pgpass"), "hunter2\n".into());
        let (login, place) = server.database.address.split_once('@').unwrap();
        let password = login.rsplit(':').next().unwrap();
        let passwords = format!("hunter2\n*:*:*:*:{password}\n");
        write_private(server.files.path().join(".pgpass"), passwords);
        let url = format!("postgres://a2akit@{place}?sslpassword=hunter2&token=hunter2&hunter2");
        let ran = server.run(a2akit(&["migrate", "--store", &url]), &[("RUST_LOG", "trace")]).await;
        ran.ok();
        assert!(ran.stderr.contains("token"), "{ran:#?}");
        assert!(!ran.stderr.contains("hunter2") && !ran.stderr.contains(password), "{ran:#?}");

        let files = server.files.path();
        std::fs::rename(files.join(".pgpass"), files.join("moved")).unwrap();
        let migrate = || a2akit(&["migrate", "--store", &url]);
        assert_ne!(server.run(migrate(), &[]).await.code, 0);
        server.run(migrate(), &[("PGPASSFILE", "moved")]).await.ok();

        let roots = server.files.path().join("ca.crt");
        let url =
            server.url(&format!("sslmode=verify-full&{BY_NAME}&sslrootcert={}", roots.display()));
        let served =
            Served::start(a2akit(&["demo-server", "--listen", "127.0.0.1:0", "--store", &url]))
                .await;
        let client = a2akit::Client::connect(&served.url).await.unwrap();
        let large = "x".repeat(1 << 20);
        assert!(client.send(large.as_str()).await.unwrap().text().contains(&large));
        let doctor = a2akit(&["doctor", "--listen", "127.0.0.1:0", "--store", &url]);
        crate::doctor::assert_found(&server.run(doctor, &[]).await, "ok store", "at once");
    }
}
