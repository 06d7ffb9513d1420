//! The program, run as its users run it. Text output is kept in `snapshots/`: after a change, run with
//! `INSTA_UPDATE=always` and read the difference.

mod export;
mod fit;
mod folder;
#[cfg(unix)]
mod outputs;
mod program;
mod replay;
mod report;
mod requests;
mod usage;
mod view;
