//! Making the LLVM module match an edited snapshot: symbols, types, constants, attributes, metadata.
//!
//! Only what differs from the snapshot as it was taken is touched. Clones are made first, from
//! originals that are still unchanged, and symbols are replaced and erased last, since that can
//! destroy constants to which handles are held.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Arc;

use inkwell::builder::Builder as LlvmBuilder;
use inkwell::llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
use inkwell::llvm_sys::comdat::{LLVMGetComdat, LLVMSetComdat};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex, LLVMDLLStorageClass};
use inkwell::module::Module as LlvmModule;
use rustc_hash::FxHashMap;

use super::shim;
use super::snapshot::Snapshot;
use super::tables::{LINKAGES, OPCODES};
use crate::error::Error;
use crate::ir::*;

pub(super) struct Writer<'a, 'm> {
    pub handles: Snapshot<'m>,
    pub after: &'a Module,
    pub builder: LlvmBuilder<'m>,
    new_nodes: FxHashMap<*const MetadataNode, LLVMMetadataRef>,
    /// The regions to outline once everything else is in place.
    pub outlined: Vec<(Vec<LLVMBasicBlockRef>, Outlining)>,
}

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

pub(super) fn cannot_build(what: impl std::fmt::Debug) -> Error {
    Error::Internal(format!("cannot build {what:?}"))
}

impl<'m> Snapshot<'m> {
    /// Whether [`Self::apply`] would edit anything.
    pub fn differs_from(&self, after: &Module) -> bool {
        self.taken.globals != after.globals
            || after.functions.indices().any(|id| after.has_changed(id, &self.taken.functions.raw))
    }

    /// A copy of the LLVM module, as [`Self::apply`] would leave it.
    pub fn preview(&self, after: &Module) -> Result<LlvmModule<'m>, Error> {
        // SAFETY: the module is alive, and nothing else owns its copy, which is in the same context.
        let copy = unsafe { LlvmModule::new(LLVMCloneModule(self.module)) };
        // A copy has the same ids. `after` is compared with what it was made from.
        let mut handles = Snapshot::take(&copy);
        handles.taken = self.taken.clone();
        handles.apply(after)?;
        Ok(copy)
    }

    /// Edits the LLVM module to match `after`, and says whether there was any difference.
    pub fn apply(mut self, after: &Module) -> Result<bool, Error> {
        if !self.differs_from(after) {
            return Ok(false);
        }
        let before = std::mem::take(&mut self.taken);
        let changed = |id: FuncId| after.has_changed(id, &before.functions.raw);
        // SAFETY: the context outlives the builder, which nothing else owns.
        let builder = unsafe { LlvmBuilder::new(LLVMCreateBuilderInContext(self.context)) };
        let module = self.module;
        let original_functions = self.functions.clone();
        let mut writer =
            Writer { handles: self, after, builder, new_nodes: FxHashMap::default(), outlined: Vec::new() };
        writer.add_types()?;
        writer.add_functions(&before);
        writer.add_globals();
        writer.add_constants()?;
        for (id, global) in after.globals.iter_enumerated().filter(|(_, global)| !global.erased) {
            writer.update_global(id, before.globals.get(id), global);
        }
        for (id, function) in after.functions().filter(|&(id, _)| changed(id)) {
            let blank = Function::declaration("", &function.params, function.result);
            let template = function.origin.map_or(&blank, |origin| &before[origin]);
            writer.update_function(id, template, function)?;
        }
        writer.retire_symbols(&original_functions.raw);
        for (mut region, purpose) in writer.outlined {
            // SAFETY: the blocks are alive, there is at least one, and outlining a region keeps those inside it.
            unsafe {
                match purpose {
                    Outlining::Nest { vector_bytes } => {
                        shim::eqopt_outline_nest(region.as_mut_ptr(), region.len(), vector_bytes * 8)
                    }
                    Outlining::Team => shim::eqopt_outline_team(region.as_mut_ptr(), region.len()),
                }
            }
        }
        for text in &after.libraries {
            super::io::link(module, text)?;
        }
        Ok(true)
    }
}

impl Writer<'_, '_> {
    pub fn ty(&self, ty: Type) -> LLVMTypeRef {
        let context = self.handles.context;
        // SAFETY: the context is alive, and `Type` holds only what LLVM accepts.
        unsafe {
            match ty {
                Type::Void => LLVMVoidTypeInContext(context),
                Type::Int(bits) => LLVMIntTypeInContext(context, bits),
                Type::Float(FloatKind::Half) => LLVMHalfTypeInContext(context),
                Type::Float(FloatKind::BFloat) => LLVMBFloatTypeInContext(context),
                Type::Float(FloatKind::Float) => LLVMFloatTypeInContext(context),
                Type::Float(FloatKind::Double) => LLVMDoubleTypeInContext(context),
                Type::Float(FloatKind::X86Fp80) => LLVMX86FP80TypeInContext(context),
                Type::Float(FloatKind::Fp128) => LLVMFP128TypeInContext(context),
                Type::Float(FloatKind::PpcFp128) => LLVMPPCFP128TypeInContext(context),
                Type::Ptr(space) => LLVMPointerTypeInContext(context, space),
                Type::Vector(vector) if vector.scalable => {
                    LLVMScalableVectorType(self.ty(ty.lane()), vector.lanes.into())
                }
                Type::Vector(vector) => LLVMVectorType(self.ty(ty.lane()), vector.lanes.into()),
                Type::Other(id) => self.handles.types[id],
            }
        }
    }

    /// The type whose size is the stride `bytes`.
    pub fn bytes_type(&self, bytes: u64) -> LLVMTypeRef {
        let byte = self.ty(Type::I8);
        // SAFETY: `byte` is a live type.
        if bytes == 1 { byte } else { unsafe { LLVMArrayType2(byte, bytes) } }
    }

    fn add_types(&mut self) -> Result<(), Error> {
        for info in &self.after.types.raw[self.handles.types.len()..] {
            // SAFETY: the parts are live types, and the list outlives the call.
            let ty = unsafe {
                match &info.shape {
                    Shape::Array { element, len } => LLVMArrayType2(self.ty(*element), *len),
                    Shape::Struct { fields } => {
                        let mut fields: Vec<_> = fields.iter().map(|&field| self.ty(field)).collect();
                        LLVMStructTypeInContext(self.handles.context, fields.as_mut_ptr(), fields.len() as u32, 0)
                    }
                    Shape::Opaque => return Err(cannot_build(info)),
                }
            };
            self.handles.types.push(ty);
        }
        Ok(())
    }

    /// Creates new functions, and a successor for each whose signature grew.
    fn add_functions(&mut self, before: &Module) {
        let originals = self.handles.functions.clone();
        self.handles.functions.resize(self.after.functions.len(), null_mut());
        for (id, function) in self.after.functions() {
            if before.functions.get(id).is_some_and(|old| old.params == function.params) {
                continue;
            }
            let mut params: Vec<_> = function.params.iter().map(|&param| self.ty(param)).collect();
            let name = c_string(&function.name);
            // SAFETY: the module, the types and the original are alive, and the lists outlive the calls.
            self.handles.functions[id] = unsafe {
                let (result, count) = (self.ty(function.result), params.len() as u32);
                let signature = LLVMFunctionType(result, params.as_mut_ptr(), count, function.variadic.into());
                let Some(origin) = function.origin else {
                    self.handles.functions[id] = LLVMAddFunction(self.handles.module, name.as_ptr(), signature);
                    continue;
                };
                let clone = shim::eqopt_clone_function(originals[origin], signature);
                if origin == id {
                    shim::eqopt_take_name(clone, originals[id]);
                    LLVMSetComdat(clone, LLVMGetComdat(originals[id]));
                } else {
                    LLVMSetValueName2(clone, name.as_ptr(), name.count_bytes());
                }
                clone
            };
        }
    }

    fn add_globals(&mut self) {
        for global in &self.after.globals.raw[self.handles.globals.len()..] {
            let (ty, name) = (self.ty(global.value_type), c_string(&global.name));
            // SAFETY: the module and the type are alive.
            let added = unsafe { LLVMAddGlobalInAddressSpace(self.handles.module, ty, name.as_ptr(), global.space) };
            self.handles.globals.push(added);
        }
    }

    fn add_constants(&mut self) -> Result<(), Error> {
        for constant in &self.after.constants.raw[self.handles.constants.len()..] {
            let ty = self.ty(constant.ty);
            let mut parts: Vec<_> = constant.operands().iter().map(|&part| self.constant(part)).collect();
            let (list, count) = (parts.as_mut_ptr(), parts.len());
            // SAFETY: the parts are live constants. The builder folds those, so it needs no position.
            let built = unsafe {
                match (&constant.kind, constant.ty) {
                    (ConstantKind::Zero, _) => LLVMConstNull(ty),
                    (ConstantKind::Aggregate(_), Type::Other(id)) => match self.after.types[id].shape {
                        Shape::Array { element, .. } => LLVMConstArray2(self.ty(element), list, count as u64),
                        _ => LLVMConstNamedStruct(ty, list, count as u32),
                    },
                    (ConstantKind::Aggregate(_), _) => LLVMConstVector(list, count as u32),
                    (ConstantKind::Expr(opcode, flags, operands), _)
                        if *opcode == Opcode::Gep || OPCODES.theirs(*opcode).is_some() =>
                    {
                        self.build_pure(*opcode, *flags, constant.ty, operands, &parts)?
                    }
                    (ConstantKind::InlineAsm(text), _) => {
                        let signature = LLVMFunctionType(self.ty(Type::Void), null_mut(), 0, 0);
                        let (text, length, dialect) = (text.as_ptr().cast(), text.len(), LLVMInlineAsmDialectATT);
                        LLVMGetInlineAsm(signature, text, length, c"".as_ptr(), 0, 1, 0, dialect, 0)
                    }
                    (ConstantKind::Metadata(metadata), _) => {
                        LLVMMetadataAsValue(self.handles.context, self.metadata(metadata))
                    }
                    _ => return Err(cannot_build(constant)),
                }
            };
            self.handles.constants.push(built);
        }
        Ok(())
    }

    /// An operand that is not local to a function.
    pub fn constant(&self, value: Value) -> LLVMValueRef {
        // SAFETY: the types are alive.
        unsafe {
            match value {
                Value::Global(id) => self.handles.globals[id],
                Value::Function(id) if self.handles.functions[id].is_null() => {
                    LLVMGetPoison(self.ty(Type::Ptr(self.after[id].space)))
                }
                Value::Function(id) => self.handles.functions[id],
                Value::Const(id) => self.handles.constants[id],
                Value::Undef(ty) => LLVMGetUndef(self.ty(ty)),
                Value::Poison(ty) => LLVMGetPoison(self.ty(ty)),
                Value::Literal(literal) => {
                    shim::eqopt_literal(self.ty(literal.ty), literal.bits() as u64, (literal.bits() >> 64) as u64)
                }
                Value::Inst(_) | Value::Arg(_) => unreachable!("a constant is made of constants"),
            }
        }
    }

    fn update_global(&mut self, id: GlobalId, before: Option<&Global>, after: &Global) {
        if before == Some(after) || after.kind != GlobalKind::Variable && before.is_none() {
            return;
        }
        let global = self.handles.globals[id];
        let initializer =
            after.initializer.filter(|_| before.is_none_or(|before| before.initializer != after.initializer));
        // SAFETY: `global` is alive, and what only variables have is set only on variables.
        unsafe {
            if after.kind != GlobalKind::Variable {
                if let Some(target) = initializer {
                    LLVMSetOperand(global, 0, self.constant(target));
                }
                return;
            }
            if let Some(initializer) = initializer {
                shim::eqopt_replace_initializer(global, self.constant(initializer));
            }
            if before.is_none_or(|before| before.align != after.align) && after.linkage != Linkage::Appending {
                LLVMSetAlignment(global, after.align as u32);
            }
            LLVMSetGlobalConstant(global, after.constant.into());
            LLVMSetExternallyInitialized(global, after.externally_initialized.into());
            LLVMSetSection(global, c_string(&after.section).as_ptr());
        }
        self.update_symbol(global, before.map(|before| (&*before.name, before.linkage)), (&after.name, after.linkage));
        self.update_metadata(
            global,
            &before.map(|before| before.metadata.clone()).unwrap_or_default(),
            &after.metadata,
        );
    }

    fn update_symbol(&self, symbol: LLVMValueRef, before: Option<(&str, Linkage)>, (name, linkage): (&str, Linkage)) {
        // SAFETY: `symbol` is a live function or variable.
        unsafe {
            if before.is_some_and(|(old_name, _)| old_name != name) {
                LLVMSetValueName2(symbol, name.as_ptr().cast(), name.len());
            }
            if let Some(new) = LINKAGES.theirs(linkage).filter(|&new| new != LLVMGetLinkage(symbol)) {
                LLVMSetLinkage(symbol, new);
                LLVMSetDLLStorageClass(symbol, LLVMDLLStorageClass::LLVMDefaultStorageClass);
            }
        }
    }

    fn update_function(&mut self, id: FuncId, before: &Function, after: &Function) -> Result<(), Error> {
        let function = self.handles.functions[id];
        let renamable = (after.origin == Some(id)).then_some((&*before.name, before.linkage));
        self.update_symbol(function, renamable, (&after.name, after.linkage));
        // SAFETY: `function` is a live function.
        unsafe { LLVMSetFunctionCallConv(function, after.convention) };
        if after.linkage.is_local() && !before.linkage.is_local() {
            // SAFETY: as above. In its group, the linker could drop it for another module's copy.
            unsafe { LLVMSetComdat(function, std::ptr::null_mut()) };
        }
        self.update_attributes(function, &before.attributes, &after.attributes)?;
        self.update_metadata(function, &before.metadata, &after.metadata);
        self.update_body(function, before, after)
    }

    fn retire_symbols(&mut self, original_functions: &[LLVMValueRef]) {
        // SAFETY: each symbol is alive until it is deleted, once, with no use left.
        unsafe {
            let abandon = |symbol| LLVMReplaceAllUsesWith(symbol, LLVMGetPoison(LLVMTypeOf(symbol)));
            for (&original, (id, &current)) in original_functions.iter().zip(self.handles.functions.iter_enumerated()) {
                if self.after[id].erased {
                    abandon(original);
                } else if original != current {
                    LLVMReplaceAllUsesWith(original, current);
                } else {
                    continue;
                }
                LLVMDeleteFunction(original);
            }
            for (&handle, global) in self.handles.globals.iter().zip(&self.after.globals) {
                if global.erased && global.kind == GlobalKind::Variable {
                    abandon(handle);
                    LLVMDeleteGlobal(handle);
                }
            }
        }
    }

    pub fn update_attributes(
        &self,
        holder: LLVMValueRef,
        before: &Attributes,
        after: &Attributes,
    ) -> Result<(), Error> {
        if std::ptr::eq(before, after) {
            return Ok(());
        }
        self.update_attribute_set(holder, LLVMAttributeFunctionIndex, &before.function, &after.function)?;
        self.update_attribute_set(holder, LLVMAttributeReturnIndex, &before.result, &after.result)?;
        (0..before.params.len().max(after.params.len())).try_for_each(|index| {
            self.update_attribute_set(holder, index as u32 + 1, before.param(index), after.param(index))
        })
    }

    fn update_attribute_set(
        &self,
        holder: LLVMValueRef,
        index: u32,
        before: &AttributeSet,
        after: &AttributeSet,
    ) -> Result<(), Error> {
        let context = self.handles.context;
        // SAFETY: `holder` is a live function or call, and LLVM copies the names.
        unsafe {
            let is_call = LLVMIsAFunction(holder).is_null();
            let add = if is_call { LLVMAddCallSiteAttribute } else { LLVMAddAttributeAtIndex };
            let remove_text =
                if is_call { LLVMRemoveCallSiteStringAttribute } else { LLVMRemoveStringAttributeAtIndex };
            let remove_builtin = if is_call { LLVMRemoveCallSiteEnumAttribute } else { LLVMRemoveEnumAttributeAtIndex };
            let kind = |name: &str| LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
            for (name, value) in before.0.iter().filter(|(name, _)| !after.has(name)) {
                match value {
                    AttributeValue::Text(_) => remove_text(holder, index, name.as_ptr().cast(), name.len() as u32),
                    _ => remove_builtin(holder, index, kind(name)),
                }
            }
            for (name, value) in after.0.iter().filter(|&(name, value)| before.get(name) != Some(value)) {
                let attribute = match value {
                    AttributeValue::Text(text) => LLVMCreateStringAttribute(
                        context,
                        name.as_ptr().cast(),
                        name.len() as u32,
                        text.as_ptr().cast(),
                        text.len() as u32,
                    ),
                    AttributeValue::Builtin(number) if kind(name) != 0 => {
                        LLVMCreateEnumAttribute(context, kind(name), *number)
                    }
                    AttributeValue::Type(ty) if kind(name) != 0 => {
                        LLVMCreateTypeAttribute(context, kind(name), self.ty(*ty))
                    }
                    _ => return Err(cannot_build((name, value))),
                };
                add(holder, index, attribute);
            }
        }
        Ok(())
    }

    pub fn update_metadata(&mut self, holder: LLVMValueRef, before: &Attachments, after: &Attachments) {
        let context = self.handles.context;
        let removed = before.iter().filter(|(kind, _)| after.get(kind).is_none()).map(|(kind, _)| (kind, None));
        let set =
            after.iter().filter(|&(kind, node)| before.get(kind) != Some(node)).map(|(kind, node)| (kind, Some(node)));
        for (kind, node) in removed.chain(set) {
            let node = node.map(|node| self.node(node));
            // SAFETY: `holder` is a live instruction, function or variable, and the node is alive.
            unsafe {
                let kind = LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32);
                match node {
                    _ if !LLVMIsAInstruction(holder).is_null() => {
                        LLVMSetMetadata(
                            holder,
                            kind,
                            node.map_or(null_mut(), |node| LLVMMetadataAsValue(context, node)),
                        );
                    }
                    Some(node) => LLVMGlobalSetMetadata(holder, kind, node),
                    None => LLVMGlobalEraseMetadata(holder, kind),
                }
            }
        }
    }

    fn metadata(&mut self, metadata: &Metadata) -> LLVMMetadataRef {
        // SAFETY: the context and the constant are alive, and LLVM copies the text.
        unsafe {
            match metadata {
                Metadata::Null | Metadata::Itself => null_mut(),
                Metadata::String(text) => {
                    LLVMMDStringInContext2(self.handles.context, text.as_ptr().cast(), text.len())
                }
                Metadata::Value(value) => LLVMValueAsMetadata(self.constant(*value)),
                Metadata::Node(node) => self.node(node),
            }
        }
    }

    fn node(&mut self, node: &Arc<MetadataNode>) -> LLVMMetadataRef {
        let known = node.origin.map(|origin| &self.handles.nodes[origin]).or(self.new_nodes.get(&Arc::as_ptr(node)));
        if let Some(&known) = known {
            return known;
        }
        let mut operands: Vec<_> = node.operands.iter().map(|operand| self.metadata(operand)).collect();
        // SAFETY: the operands are alive or null, and each position is below their count.
        let built = unsafe {
            let make = if node.distinct { shim::eqopt_distinct_node } else { LLVMMDNodeInContext2 };
            let built = make(self.handles.context, operands.as_mut_ptr(), operands.len());
            for (position, _) in (0..).zip(&node.operands).filter(|(_, operand)| **operand == Metadata::Itself) {
                shim::eqopt_set_node_operand(built, position, built);
            }
            built
        };
        self.new_nodes.insert(Arc::as_ptr(node), built);
        built
    }
}
