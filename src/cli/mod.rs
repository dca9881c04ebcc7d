//! The command line: commands that open a data folder, and the client of a running server.

use std::{io, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

use crate::problem::Result;

/// Takes a table, trains a model and serves its predictions.
#[derive(Parser)]
#[command(name = "fitd", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    match dispatch(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            eprintln!("error: {problem}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(cli: Cli) -> Result<()> {
    match cli.command {
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "fitd", &mut io::stdout());
            Ok(())
        }
    }
}
