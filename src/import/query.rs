//! What all databases share: which queries are run, and how a failure is told.
//!
//! Each database makes the session read-only itself. The checks here add what such a session still
//! allows, such as reading the files of the database's machine. They look at the query's bare words,
//! in strings and comments too, so that no difference in quoting rules can hide one.

use std::{net::IpAddr, str::FromStr};

use sqlx::{
    ConnectOptions, mysql::MySqlConnectOptions, postgres::PgConnectOptions,
    sqlite::SqliteConnectOptions,
};
use tokio::time::timeout;
use url::Url;

use super::{
    Importer, failed,
    feed::Feed,
    mysql, postgres,
    sources::{SourceKind, decoded, parse_address},
    sqlite,
};
use crate::problem::{Code, Problem, Result};

const LONGEST_QUERY: usize = 256 << 10;

pub(super) enum Database {
    Postgres(PgConnectOptions),
    Mysql(MySqlConnectOptions),
    Sqlite(SqliteConnectOptions),
}

/// Why a query gave no table.
pub(super) enum QueryError {
    Refused(Problem),
    Connecting(sqlx::Error),
    Running(sqlx::Error),
}

impl From<Problem> for QueryError {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem)
    }
}

impl From<sqlx::Error> for QueryError {
    fn from(error: sqlx::Error) -> Self {
        Self::Running(error)
    }
}

impl Database {
    pub fn parse(kind: SourceKind, address: &str) -> Result<Self, String> {
        // sqlx's errors may quote the address.
        let invalid = |_| "a parameter of its address is not valid";
        if kind == SourceKind::Sqlite {
            let options = SqliteConnectOptions::from_str(address).map_err(invalid)?;
            return Ok(Self::Sqlite(options.read_only(true).create_if_missing(false)));
        }
        let url = verified_by_default(parse_address(address)?, kind);
        if kind == SourceKind::Postgres {
            return Ok(Self::Postgres(PgConnectOptions::from_url(&url).map_err(invalid)?));
        }
        let options = MySqlConnectOptions::from_url(&url).map_err(invalid)?;
        options.get_database().ok_or("its address must end in the name of a database")?;
        // The query means what it does in any other client, and a `TIMESTAMP` arrives in UTC.
        Ok(Self::Mysql(options.pipes_as_concat(false).timezone(Some("+00:00".to_owned()))))
    }

    /// The statement without its final semicolon, unless it is refused.
    pub fn check<'a>(&self, query: &'a str) -> Result<&'a str> {
        if query.len() > LONGEST_QUERY || query.contains('\0') {
            return Err(refused("The query is longer than 256 KiB, or has a NUL character."));
        }
        let query = without_terminator(query.trim_start_matches('\u{feff}'));
        let lower = query.to_lowercase();
        let first = after_comments(&lower, true).split(|c: char| !c.is_alphabetic()).next();
        if !matches!(first, Some("select" | "with" | "values" | "table")) {
            return Err(refused("A source is only read, so the query must be a `SELECT`."));
        }
        let forbidden = match self {
            Self::Postgres(_) => postgres::forbidden_word(&lower),
            Self::Mysql(_) => mysql::forbidden_word(&lower),
            Self::Sqlite(_) => None,
        };
        forbidden.map_or(Ok(query), |word| Err(reaches_beyond(word)))
    }

    pub async fn send(&self, importer: &Importer, query: &str, feed: &mut Feed) -> Result<()> {
        let query = self.check(query)?;
        let outcome = match self {
            Self::Postgres(options) => postgres::send(importer, options, query, feed).await,
            Self::Mysql(options) => mysql::send(importer, options, query, feed).await,
            Self::Sqlite(options) => sqlite::send(importer, options, query, feed).await,
        };
        outcome.map_err(|error| match error {
            QueryError::Refused(problem) => problem,
            QueryError::Connecting(error) => cannot_connect(&error),
            QueryError::Running(sqlx::Error::Database(error)) => {
                let hint = error.try_downcast_ref::<sqlx::postgres::PgDatabaseError>();
                let hint = hint.and_then(|error| error.hint()).unwrap_or_default();
                let message =
                    format!("{:.1000}. {hint:.1000}", error.message().trim_end_matches('.'));
                let message = without(message.trim_end(), &self.private_words());
                failed("query", format!("The source refused the query: {message}"))
            }
            QueryError::Running(sqlx::Error::Io(_)) => {
                failed("source", "The connection to the source broke before the last row.")
            }
            QueryError::Running(_) => failed(
                "query",
                "The source's answer could not be read. Check that the query is one `SELECT` \
                 without parameters, and that its text columns are valid in their encoding.",
            ),
        })
    }

    /// The parts of the address that a database may repeat in an error. It never has the password
    /// in the clear.
    fn private_words(&self) -> Vec<&str> {
        let words = match self {
            Self::Postgres(at) => [Some(at.get_host()), Some(at.get_username()), at.get_database()],
            Self::Mysql(at) => [Some(at.get_host()), Some(at.get_username()), at.get_database()],
            Self::Sqlite(at) => [at.get_filename().to_str(), None, None],
        };
        words.into_iter().flatten().filter(|word| !word.is_empty()).collect()
    }
}

/// The drivers would take any certificate, or go on without TLS, and so show the password to
/// whoever is in between.
fn verified_by_default(mut url: Url, kind: SourceKind) -> Url {
    let parameter = |names: &[&str]| {
        url.query_pairs().find(|(name, _)| names.contains(&&**name)).map(|it| it.1.into_owned())
    };
    let host = parameter(&["host", "hostaddr", "socket"])
        .unwrap_or_else(|| decoded(url.host_str().unwrap_or("localhost")));
    let is_local = host == "localhost"
        || host.starts_with('/')
        || host.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback());
    if !is_local && parameter(&["sslmode", "ssl-mode"]).is_none() {
        let mode = if kind == SourceKind::Postgres { "verify-full" } else { "verify_identity" };
        url.query_pairs_mut().append_pair("ssl-mode", mode);
    }
    url
}

pub(super) async fn connect<O: ConnectOptions<Connection: Sized>>(
    importer: &Importer,
    options: &O,
) -> Result<O::Connection, QueryError> {
    let options = options.clone().disable_statement_logging();
    let late = |_| Err(std::io::Error::from(std::io::ErrorKind::TimedOut).into());
    let connection = timeout(importer.stall_limit, options.connect()).await.unwrap_or_else(late);
    connection.map_err(QueryError::Connecting)
}

/// The cause in our own words, since the library's and the database's name hosts and accounts.
fn cannot_connect(error: &sqlx::Error) -> Problem {
    let cause = match error {
        sqlx::Error::Io(error) if error.kind() == std::io::ErrorKind::InvalidData => {
            "its TLS certificate is not trusted. Its address can name an authority".to_owned()
        }
        sqlx::Error::Io(error) if error.raw_os_error().is_some() => error.kind().to_string(),
        sqlx::Error::Io(_) => "its host is unknown, or does not answer".to_owned(),
        sqlx::Error::Tls(_) => {
            "TLS could not be agreed on. Its address can state another `sslmode`".to_owned()
        }
        sqlx::Error::Database(error) => match &*error.code().unwrap_or_default() {
            "28000" | "28P01" => "it does not accept the account or its password".to_owned(),
            "3D000" | "42000" => {
                "its database does not exist, or is closed to the account".to_owned()
            }
            "14" => "its file cannot be opened".to_owned(),
            code => format!("it refused the connection with the code {code}"),
        },
        _ => "it does not answer as a database of its kind".to_owned(),
    };
    failed("source", format!("The source could not be reached: {cause}."))
}

/// The time after which the database itself is to stop a query, should this process die. It is a
/// little longer than the import's limit, so that a live process gives its own refusal.
pub(super) fn statement_limit_ms(importer: &Importer) -> u128 {
    (importer.time_limit.as_millis() + 1000).min(i32::MAX as u128)
}

pub(super) fn refused(detail: impl Into<String>) -> Problem {
    Problem::new(Code::InvalidField, detail).in_field("query")
}

pub(super) fn reaches_beyond(name: &str) -> Problem {
    refused(format!(
        "The query uses `{name:.100}`, which could reach beyond the source's own tables."
    ))
}

pub(super) fn has_parameters() -> Problem {
    refused("The query has a parameter, such as `$1` or `:name`. Write its value in its place.")
}

pub(super) fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Digits in front of a word are dropped, since MySQL runs `/*!50000word*/`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character| !is_word_character(character));
    words.map(|word| word.trim_start_matches(|character: char| character.is_ascii_digit()))
}

/// What follows the spaces and comments at the start of `text`, and its brackets if they are to be
/// skipped too. A comment that MySQL would run is not skipped.
fn after_comments(mut text: &str, skips_brackets: bool) -> &str {
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || skips_brackets && c == '(');
        let is_block = text.starts_with("/*")
            && !["/*!", "/*m!", "/*M!"].iter().any(|it| text.starts_with(it));
        text = if text.starts_with("--") || text.starts_with('#') {
            text.split_once('\n').map_or("", |(_, rest)| rest)
        } else if is_block && let Some((_, rest)) = text[2..].split_once("*/") {
            rest
        } else {
            return text;
        };
    }
}

fn without_terminator(query: &str) -> &str {
    let query = query.trim_end_matches(|c: char| c == ';' || c.is_whitespace());
    let is_end = |(start, rest): &(&str, &str)| {
        let is_in_quotes = |quote| rest.contains(quote) && start.matches(quote).count() % 2 == 1;
        after_comments(rest, false).is_empty() && !['\'', '"'].into_iter().any(is_in_quotes)
    };
    query.rsplit_once(';').filter(is_end).map_or(query, |(start, _)| start)
}

/// `message` with `…` for each of `private`, where that is not part of a longer word.
fn without(message: &str, private: &[&str]) -> String {
    private.iter().fold(message.to_owned(), |message, word| {
        let (mut cleaned, mut copied) = (String::new(), 0);
        for (at, _) in message.match_indices(word) {
            let (before, after) = (&message[..at], &message[at + word.len()..]);
            if !before.ends_with(is_word_character) && !after.starts_with(is_word_character) {
                cleaned.extend([&message[copied..at], "…"]);
                copied = at + word.len();
            }
        }
        cleaned + &message[copied..]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn database(kind: SourceKind, scheme: &str) -> Database {
        Database::parse(kind, &format!("{scheme}://ann:pw@db.test/shop")).unwrap()
    }

    #[test]
    fn takes_a_query_as_people_save_it() {
        let postgres = database(SourceKind::Postgres, "postgres");
        for (saved, statement) in [
            ("select 1;\r\n", "select 1"),
            (
                "\u{feff}-- weekly\n/* all */ (SELECT 1); -- done\n",
                "-- weekly\n/* all */ (SELECT 1)",
            ),
            ("WITH a AS (SELECT 'x; -- y')\nTABLE a", "WITH a AS (SELECT 'x; -- y')\nTABLE a"),
            ("SELECT 'x; -- y'", "SELECT 'x; -- y'"),
            ("/*my own*/ SELECT 'x'; -- that's all", "/*my own*/ SELECT 'x'"),
            (
                "SELECT upload_file, offset_config FROM t",
                "SELECT upload_file, offset_config FROM t",
            ),
        ] {
            assert_eq!(postgres.check(saved), Ok(statement));
        }
    }

    #[test]
    fn refuses_what_is_more_than_reading_tables() {
        let postgres = database(SourceKind::Postgres, "postgres");
        let mysql = database(SourceKind::Mysql, "mysql");
        for (database, query) in [
            (&postgres, ""),
            (&postgres, "-- SELECT\nDELETE FROM t"),
            (&postgres, "COPY t TO STDOUT"),
            (&postgres, "SELECT pg_catalog.\"PG_READ_FILE\"('notes.txt')"),
            (&postgres, "SELECT U&\"a\\0062\"()"),
            (&postgres, "SELECT * FROM dblink_connect('other')"),
            (&mysql, "/*! CREATE TABLE t */ SELECT 1"),
            (&mysql, "SELECT /*!50000load_file*/('notes.txt')"),
            (&mysql, "SELECT 1 INTO OUTFILE 'out.txt'"),
        ] {
            assert!(database.check(query).is_err(), "{query}");
        }
    }

    #[test]
    fn verifies_another_machine_unless_the_address_says_otherwise() {
        let mode = |kind, address| match Database::parse(kind, address).unwrap() {
            Database::Postgres(options) => format!("{:?}", options.get_ssl_mode()),
            Database::Mysql(options) => format!("{:?}", options.get_ssl_mode()),
            Database::Sqlite(_) => unreachable!(),
        };
        assert_eq!(mode(SourceKind::Mysql, "mysql://u@db.test/d"), "VerifyIdentity");
        assert_eq!(mode(SourceKind::Mysql, "mysql://u@db.test/d?sslmode=disabled"), "Disabled");
        for (address, expected) in [
            ("postgres://u@db.test/d", "VerifyFull"),
            ("postgres:///d?host=db.test", "VerifyFull"),
            ("postgres://u@db.test/d?sslmode=disable", "Disable"),
            ("postgres://u@[::1]/d", "Prefer"),
            ("postgres://u@%2Frun%2Fpostgresql/d", "Prefer"),
        ] {
            assert_eq!(mode(SourceKind::Postgres, address), expected, "{address}");
        }
    }

    #[test]
    fn leaves_the_address_out_of_a_message() {
        let message = "denied to 'ann'@'db.test' for `shop`.`shop_items`, annually";
        let private = database(SourceKind::Mysql, "mysql");
        assert_eq!(
            without(message, &private.private_words()),
            "denied to '…'@'…' for `…`.`shop_items`, annually"
        );
    }
}
