//! Copying debug locations and the names of values into [`crate::ir`].

use std::ffi::c_void;
use std::path::Path;
use std::sync::Arc;

use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::*;
use rustc_hash::FxHashMap;

use super::shim::{self, Text};
use super::snapshot::{Reader, name_of};
use crate::ir::{SourceLocation, SourceName, SourceNames, Value};

/// What has been read of a module's debug info.
#[derive(Default)]
pub(super) struct Sources {
    files: FxHashMap<LLVMMetadataRef, Arc<str>>,
    locations: FxHashMap<LLVMMetadataRef, Arc<SourceLocation>>,
}

impl Reader<'_> {
    /// The path of a scope's file, from the folder in which the compiler ran.
    ///
    /// # Safety
    /// `scope` must be null or a live scope.
    pub unsafe fn source_file(&mut self, scope: LLVMMetadataRef) -> Option<Arc<str>> {
        // SAFETY: the module, the scope and its file are alive, and so are their strings.
        unsafe {
            let file = (!scope.is_null()).then(|| LLVMDIScopeGetFile(scope)).filter(|file| !file.is_null())?;
            let module = self.snapshot.module;
            let path = || {
                let mut length = 0;
                let name = Text::new(LLVMDIFileGetFilename(file, &mut length), length as usize).to_owned();
                let folder = Text::new(LLVMDIFileGetDirectory(file, &mut length), length as usize).to_owned();
                match folder == shim::eqopt_compile_directory(module).to_owned() {
                    true => name.into(),
                    false => Path::new(&folder).join(name).to_string_lossy().into(),
                }
            };
            Some(self.sources.files.entry(file).or_insert_with(path).clone())
        }
    }

    /// # Safety
    /// `location` must be null or a live debug location.
    pub unsafe fn source_location(&mut self, mut location: LLVMMetadataRef) -> Option<Arc<SourceLocation>> {
        // SAFETY: each location is alive, and so is its scope.
        unsafe {
            let mut unread = Vec::new();
            while !location.is_null() && !self.sources.locations.contains_key(&location) {
                unread.push(location);
                location = LLVMDILocationGetInlinedAt(location);
            }
            let outer = self.sources.locations.get(&location).cloned();
            unread.into_iter().rfold(outer, |inlined_at, location| {
                let read = Arc::new(SourceLocation {
                    file: self.source_file(LLVMDILocationGetScope(location))?,
                    line: LLVMDILocationGetLine(location),
                    column: LLVMDILocationGetColumn(location),
                    inlined_at,
                });
                self.sources.locations.insert(location, read.clone());
                Some(read)
            })
        }
    }

    /// The names of a function's `locals`, and of the globals that it uses.
    ///
    /// # Safety
    /// `function` must be a live function, and `locals` its own.
    pub unsafe fn source_names(
        &mut self,
        function: LLVMValueRef,
        locals: &FxHashMap<LLVMValueRef, Value>,
    ) -> SourceNames {
        type Found = Vec<(LLVMValueRef, SourceName)>;
        unsafe extern "C" fn collect(found: *mut c_void, value: LLVMValueRef, name: Text, is_address: bool) {
            let kind = if is_address { SourceName::AddressOf } else { SourceName::Variable };
            // SAFETY: this is the pointer passed below, which nothing else uses meanwhile, and the name is alive.
            unsafe { (*found.cast::<Found>()).push((value, kind(name.to_owned().into()))) }
        }
        let (mut names, mut found) = (SourceNames::default(), Found::new());
        for (&handle, &value) in locals {
            // SAFETY: the value is alive.
            let name = unsafe { name_of(handle) };
            // LLVM's passes add suffixes such as `.0` even to no name.
            names.extend((!name.is_empty() && !name.starts_with('.')).then(|| (value, SourceName::Ir(name.into()))));
        }
        // SAFETY: the function is alive, and the list outlives the call.
        unsafe { shim::eqopt_source_names(function, collect, (&raw mut found).cast()) };
        for (handle, name) in found {
            names.insert(locals.get(&handle).copied().unwrap_or_else(|| self.constant(handle)), name);
        }
        names
    }
}
