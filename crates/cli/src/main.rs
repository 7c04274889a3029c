//! The `shiwake` command. It wires the libraries to flags, files and the terminal.

#![forbid(unsafe_code)]

mod analysis;
mod args;
mod automaton;
mod clock;
mod console;
mod dead_letters;
mod events;
mod manual;
mod matching;
mod progress;
mod report;
mod route;
mod rules;
mod schedule;
mod serve;
mod signals;

use std::process::ExitCode;

use clap::Parser;

use args::{Args, Command};
use console::Console;

/// With many rules or schedules, it takes a tenth less memory than glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exit status when an error keeps a command from starting. clap uses it for bad flags too.
const COULD_NOT_START: u8 = 2;

fn main() -> ExitCode {
    let args = Args::parse();
    let console = Console::new();
    let started = match &args.command {
        Command::Match(args) => matching::run(args, &console),
        Command::Route(args) => route::run(args, &console),
        Command::Serve(args) => serve::run(args, &console),
        Command::DeadLetters(command) => dead_letters::run(command, &console),
        Command::Clock(args) => clock::run(args, &console),
        Command::Schedule(command) => schedule::run(command, &console),
        Command::Analysis(command) => analysis::run(command, &console),
        Command::Automaton(args) => automaton::run(args, &console),
        Command::Completions { shell } => manual::print_completions(*shell, &console),
        Command::Man { folder } => manual::write_pages(folder),
    };
    match started {
        Ok(()) => console.finish().into(),
        Err(error) => {
            console.fail([format!("{error:#}")]);
            COULD_NOT_START.into()
        }
    }
}
