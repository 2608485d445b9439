//! A system that refuses executable memory.

use std::ffi::{c_int, c_ulong};
use std::thread;

use cotangent::prelude::*;
use cotangent::{Backend, ErrorKind};

/// An instruction of a seccomp filter: its code, its jumps if true and if false, and its operand.
#[repr(C)]
struct Instruction(u16, u8, u8, u32);

#[repr(C)]
struct Filter(u16, *const Instruction);

unsafe extern "C" {
    fn prctl(option: c_int, ...) -> c_int;
}

/// Makes `mprotect` refuse `PROT_EXEC` on this thread and those that it starts, as systemd's
/// `MemoryDenyWriteExecute` does.
fn deny_executable_memory() {
    let [load, jump_if_equal, jump_if_set, answer] = [0x20, 0x15, 0x45, 0x06];
    let [number, third_argument, mprotect, prot_exec] = [0, 32, 10, 4];
    let [eperm, allow] = [0x0005_0001, 0x7fff_0000];
    let program = [
        Instruction(load, 0, 0, number),
        Instruction(jump_if_equal, 0, 3, mprotect),
        Instruction(load, 0, 0, third_argument),
        Instruction(jump_if_set, 0, 1, prot_exec),
        Instruction(answer, 0, 0, eperm),
        Instruction(answer, 0, 0, allow),
    ];
    let filter = Filter(program.len() as u16, program.as_ptr());
    let [set_no_new_privs, set_seccomp] = [38, 22];
    let [none, on, mode_filter]: [c_ulong; 3] = [0, 1, 2];
    // SAFETY: these are the arguments that the two options take.
    unsafe {
        assert_eq!(prctl(set_no_new_privs, on, none, none, none), 0);
        assert_eq!(prctl(set_seccomp, mode_filter, &raw const filter), 0);
    }
}

#[test]
fn the_error_suggests_the_interpreter_which_works() {
    let denied = thread::spawn(|| {
        deny_executable_memory();
        let slope = trace(|x: Scalar| x * x).unwrap().grad();
        let error = slope.compile().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
        for part in ["executable memory", "Backend::Interpreter", "--backend"] {
            assert!(error.message().contains(part), "{error}");
        }
        let interpreted = slope.compile_with(&Options::new().backend(Backend::Interpreter));
        assert_eq!(interpreted.unwrap().call(3.0).unwrap(), 6.0);
    });
    denied.join().unwrap();
}
