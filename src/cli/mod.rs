//! The command line: commands that open a data folder, and the client of a running server.

mod client;
mod copy;
mod serve;
mod storage;

use std::{env, process::ExitCode};

use clap::{
    ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind,
    parser::ValueSource,
};
use tokio::runtime::Builder;

use client::{Failure, Result};

/// Takes a table, trains a model and serves its predictions.
#[derive(Parser)]
#[command(name = "fitd", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    client: client::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(Box<serve::Serve>),
    #[command(flatten)]
    Client(Box<client::Command>),
    /// Copy an installation, running or not, into a folder that `serve --data-dir` opens
    Backup(copy::Backup),
    /// Copy an installation into PostgreSQL and S3
    Copy(copy::Copy),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let cli = read(&Cli::command().get_matches()).unwrap_or_else(|error| error.exit());
    let as_json = cli.client.json;
    dispatch(cli).map_or_else(|failure| failure.report(as_json), |()| ExitCode::SUCCESS)
}

/// Clap offers the client's flags to every command. Ignored, `serve --key` would leave a server
/// open, and `backup --url` would copy another installation than the one that was meant.
fn read(matches: &ArgMatches) -> Result<Cli, clap::Error> {
    let mut cli = Cli::from_arg_matches(matches)?;
    // A container's health check has the server's variables, and must ask that server.
    if matches.subcommand_name() == Some("health")
        && matches.value_source("url") == Some(ValueSource::DefaultValue)
        && let Some(url) = env::var("FITD_LISTEN").ok().and_then(|listen| serve::local_url(&listen))
    {
        cli.client.url = url;
    }
    let instead = match cli.command {
        Command::Serve(_) => "A server takes --listen and --admin-key.",
        Command::Backup(_) | Command::Copy(_) => "This one opens --data-dir or --database-url.",
        Command::Client(_) | Command::Completions { .. } => return Ok(cli),
    };
    let is_typed = |flag: &&str| matches.value_source(flag) == Some(ValueSource::CommandLine);
    let Some(flag) = ["url", "key", "project"].into_iter().find(is_typed) else { return Ok(cli) };
    let message = format!("--{flag} is for commands that talk to a server. {instead}\n");
    Err(clap::Error::raw(ErrorKind::ArgumentConflict, message))
}

fn dispatch(cli: Cli) -> Result<()> {
    let as_json = cli.client.json;
    match cli.command {
        Command::Serve(serve) => {
            crate::compute::put_off_huge_pages();
            block_on(Builder::new_multi_thread(), serve.run())
        }
        Command::Backup(backup) => block_on(Builder::new_multi_thread(), backup.run(as_json)),
        Command::Copy(copy) => block_on(Builder::new_multi_thread(), copy.run(as_json)),
        Command::Client(command) => {
            block_on(Builder::new_current_thread(), command.run(cli.client))
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "fitd", &mut script);
            client::print(String::from_utf8_lossy(&script).trim_end())
        }
    }
}

fn block_on<E: Into<Failure>>(
    mut runtime: Builder,
    command: impl Future<Output = Result<(), E>>,
) -> Result<()> {
    let runtime = runtime.enable_all().build().map_err(|cause| Failure::local("start", cause))?;
    let outcome = runtime.block_on(command);
    // A thread may be blocked for good, as in reading standard input.
    runtime.shutdown_background();
    outcome.map_err(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_do_not_clash() {
        Cli::command().debug_assert();
    }

    #[test]
    fn a_command_keeps_the_description_that_the_list_gives_it() {
        let descriptions = |cli: &clap::Command| -> Vec<_> {
            cli.get_subcommands().map(|command| command.get_about().cloned()).collect()
        };
        let mut cli = Cli::command();
        let listed = descriptions(&cli);
        cli.build();
        assert_eq!(descriptions(&cli)[..listed.len()], listed);
    }

    #[test]
    fn only_the_client_takes_a_url_and_a_key() {
        let accepts = |line: &str| read(&Cli::command().get_matches_from(line.split(' '))).is_ok();
        assert!(accepts("fitd models list --url a --key b") && accepts("fitd backup to --json"));
        assert!(!accepts("fitd serve --key b") && !accepts("fitd --url a backup to"));
    }
}
