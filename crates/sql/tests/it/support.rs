//! An empty database for each test.

use a2akit_sql::{SqlOptions, SqlStore};
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Sqlite,
    Postgres,
}

/// Makes each function a test on each database.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $test() {
                super::$test(crate::support::Kind::Sqlite).await;
            })+
        }
        mod postgres {
            $(#[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL: just test-postgres"]
            async fn $test() {
                super::$test(crate::support::Kind::Postgres).await;
            })+
        }
    };
}
pub(crate) use on_both;

pub(crate) struct Database {
    pub(crate) address: String,
    _folder: tempfile::TempDir,
}

impl Database {
    pub(crate) async fn new(kind: Kind) -> Self {
        let folder = tempfile::tempdir().unwrap();
        if kind == Kind::Sqlite {
            let address = format!("sqlite:{}", folder.path().join("tasks.db").display());
            return Self { address, _folder: folder };
        }
        let server = std::env::var("A2AKIT_TEST_POSTGRES").expect("run just test-postgres");
        let schema = format!("test_{}", a2akit_core::new_id().replace('-', ""));
        let database =
            Self { address: format!("{server}?options[search_path]={schema}"), _folder: folder };
        database.execute(&format!("CREATE SCHEMA {schema}")).await;
        database
    }

    pub(crate) async fn open(&self, options: SqlOptions) -> SqlStore {
        SqlStore::open_with(&self.address, options).await.unwrap()
    }

    /// Changes the database behind the store's back.
    pub(crate) async fn execute(&self, sql: &str) {
        let (sql, address) = (sqlx::raw_sql(AssertSqlSafe(sql)), &self.address);
        if address.starts_with("sqlite:") {
            sql.execute(&mut SqliteConnection::connect(address).await.unwrap()).await.unwrap();
        } else {
            sql.execute(&mut PgConnection::connect(address).await.unwrap()).await.unwrap();
        }
    }
}
