//! Why a command ended early, and what the shell is told.

use std::{error::Error, fmt::Display, io, process::ExitCode};

use serde_json::json;

use super::{
    reading::in_flags,
    text::{safe, safe_json},
};
use crate::problem::Problem;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Failure {
    /// The server, or a command that opens the data folder, said no.
    Refused(Box<Problem>),
    /// The server could not be reached, or its answer broke off.
    Connection(String),
    /// A fault on this side, such as a file that cannot be opened.
    Local(String),
    Interrupted,
    /// Whatever reads our output has stopped reading, as `head` does.
    PipeClosed,
}

impl Failure {
    pub fn local(doing: impl Display, cause: impl Display) -> Self {
        Self::Local(format!("Could not {doing}: {cause}"))
    }

    pub fn of_output(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            _ => Self::local("write the output", error),
        }
    }

    /// Prints the failure on standard error. A signal's status is 128 plus its number.
    pub fn report(self, as_json: bool) -> ExitCode {
        let document = match self {
            Self::Interrupted => return ExitCode::from(130),
            Self::PipeClosed => return ExitCode::from(141),
            Self::Refused(problem) => json!(problem),
            Self::Connection(detail) | Self::Local(detail) => json!({ "detail": detail }),
        };
        if as_json {
            eprintln!("{}", safe_json(&document));
        } else {
            eprintln!(
                "error: {}",
                safe(&in_flags(document["detail"].as_str().unwrap_or_default()))
            );
        }
        ExitCode::FAILURE
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Refused(Box::new(problem))
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        // The outer layers only say "error sending request"; the innermost names the cause.
        let mut cause: &dyn Error = &error;
        while let Some(inner) = cause.source() {
            cause = inner;
        }
        Self::Connection(match error.url().filter(|_| error.is_connect()) {
            Some(url) => format!(
                "Could not reach {}: {cause}. Start a server with `fitd serve`, or give its \
                 address with --url.",
                url.origin().ascii_serialization()
            ),
            None => format!("The exchange with the server broke off: {cause}"),
        })
    }
}
