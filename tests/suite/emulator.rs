//! Starts the programs that a test has built on the processor that the test itself runs on.

use std::env;
use std::ffi::OsStr;
use std::process::Command;

/// `COTANGENT_EMULATOR` names the emulator, where the system would not choose it by itself.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let Some(emulator) = env::var_os("COTANGENT_EMULATOR") else {
        return Command::new(program);
    };
    let mut command = Command::new(emulator);
    command.arg(program);
    command
}
