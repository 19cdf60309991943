//! The integration tests. They share one binary, since each binary links LLVM anew.

mod build_tools;
mod command;
mod compare;
mod discover;
mod docs;
mod explain;
mod extract;
mod files;
mod globalize;
mod gpu_model;
mod imports;
mod install;
mod layout;
mod lds;
mod library;
mod loops;
mod plugin;
mod prove;
mod refinement;
mod released;
mod support;
mod verify;
