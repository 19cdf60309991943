//! Builds with the plugin through a compiler cache and a distributed compiler.

use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::support::{Run, Scratch, plugin_path, tool};

const SOURCE: &str = "void clear(long n, float *a) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++) a[i * n + j] = 0;
}";
const SWAP: &str = "(equal swap (for ?i ?a ?b (for ?j ?c ?d ?body)) (for ?j ?c ?d (for ?i ?a ?b ?body)))";
const IDLE: &str = "(equal idle (seq ?a ?b) (seq ?a ?b))";

/// Compiles [`SOURCE`] with `compiler`, and returns the object.
fn compile(mut compiler: Command, scratch: &Scratch, plugin: &Path, option: &str) -> Vec<u8> {
    scratch.write("k.c", SOURCE);
    compiler.current_dir(scratch.folder()).env_remove("EQOPT_FLAGS").arg(format!("-fpass-plugin={}", plugin.display()));
    compiler.args(["-O1", "-Werror=backend-plugin", option, "-c", "k.c", "-o", "k.o"]).succeeds();
    fs::read(scratch.path("k.o")).unwrap()
}

fn is_rescheduled(object: &[u8]) -> bool {
    String::from_utf8_lossy(object).contains("clear.nest")
}

#[test]
fn ccache_sees_the_options_and_the_files_that_it_is_told_of() {
    let scratch = Scratch::new();
    let ccache = || {
        let mut ccache = tool("ccache");
        ccache.env("CCACHE_DIR", scratch.path("cache")).env("CCACHE_CONFIGPATH", scratch.path("no.conf"));
        ccache
    };
    let hits = || {
        let statistics = ccache().arg("--print-stats").succeeds();
        let counts = statistics.lines().filter_map(|line| line.split_once("_cache_hit\t"));
        counts.map(|(_, count)| count.parse::<u32>().unwrap()).sum::<u32>()
    };
    let build = |option| {
        let mut compiler = ccache();
        compiler.arg("clang-22").env("CCACHE_EXTRAFILES", scratch.path("my.rules"));
        is_rescheduled(&compile(compiler, &scratch, &plugin_path(), option))
    };
    scratch.write("my.rules", SWAP);
    assert_eq!((build("-mllvm=-eqopt-rules=my.rules"), hits()), (true, 0));
    assert_eq!((build("-mllvm=-eqopt-rules=none"), hits()), (false, 0));
    assert_eq!((build("-mllvm=-eqopt-rules=my.rules"), hits()), (true, 1));
    scratch.write("my.rules", IDLE);
    assert_eq!((build("-mllvm=-eqopt-rules=my.rules"), hits()), (false, 1));
}

#[test]
fn distcc_takes_the_options_to_the_server() {
    // Started by root, the server becomes another user, who must be able to read the plugin and to write.
    let (scratch, server) = (Scratch::new(), Scratch::new());
    fs::set_permissions(server.folder(), Permissions::from_mode(0o777)).unwrap();
    let plugin = server.path("libeqopt_plugin.so");
    fs::copy(plugin_path(), &plugin).unwrap();
    let compilers = server.write("compilers", tool("which").arg("clang-22").succeeds());

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = listener.local_addr().unwrap();
    // As under inetd, a server answers one connection and ends.
    let mut distccd = tool("distccd");
    distccd.args(["--inetd", "--log-stderr"]).env("DISTCC_CMDLIST", compilers).env("TMPDIR", server.folder());
    distccd.env_remove("EQOPT_FLAGS");
    let serving = std::thread::spawn(move || {
        let connection = OwnedFd::from(listener.accept().unwrap().0);
        distccd.stdin(connection.try_clone().unwrap()).stdout(connection).output().unwrap()
    });

    let option = "-mllvm=-eqopt-schedule=clear:1=(for 1 0 16 (for 0 0 1 (for 1 16 1 S2)))";
    let mut distcc = tool("distcc");
    distcc.arg("clang-22").env("DISTCC_HOSTS", address.to_string()).env("DISTCC_DIR", scratch.folder());
    distcc.env("DISTCC_FALLBACK", "0").env("DISTCC_SKIP_LOCAL_RETRY", "1");
    let remote = compile(distcc, &scratch, &plugin, option);
    // Had distcc compiled here after all, the server would wait for ever.
    drop(TcpStream::connect(address));
    let log = String::from_utf8(serving.join().unwrap().stderr).unwrap();
    assert!(log.contains("COMPILE_OK"), "{log}");

    assert!(is_rescheduled(&remote));
    assert_eq!(remote, compile(tool("clang-22"), &scratch, &plugin, option));
    assert_ne!(remote, compile(tool("clang-22"), &scratch, &plugin, "-mllvm=-eqopt-rules=default"));
}
