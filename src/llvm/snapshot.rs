//! Copying a module into [`ir`]: its symbols, types, constants, attributes and metadata.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::Arc;

use index_vec::IndexVec;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMGetMetadataKind, LLVMMetadataKind};
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::target::{LLVMABIAlignmentOfType, LLVMGetModuleDataLayout};
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex, LLVMTypeKind, LLVMValueKind};
use rustc_hash::FxHashMap;

use super::shim::{self, Text};
use super::snapshot_source::Sources;
use super::tables::LINKAGES;
use super::{value_operands, walk};
use crate::ir::{self, *};

/// Metadata nested deeper than this is opaque, which bounds the recursion.
const METADATA_DEPTH: usize = 32;
/// Pointer layouts are read for every space up to here, since a lowering may bring one into use.
const COMMON_ADDRESS_SPACES: u32 = 8;

/// A module as it was when copied, with the LLVM object behind each id.
pub(crate) struct Snapshot<'m> {
    pub(super) module: LLVMModuleRef,
    pub(super) context: LLVMContextRef,
    pub(super) taken: ir::Module,
    pub(super) functions: IndexVec<FuncId, LLVMValueRef>,
    pub(super) globals: IndexVec<GlobalId, LLVMValueRef>,
    pub(super) constants: IndexVec<ConstId, LLVMValueRef>,
    pub(super) types: IndexVec<TypeId, LLVMTypeRef>,
    pub(super) nodes: Vec<LLVMMetadataRef>,
    /// The attributes of the calls that were read as operations, where they have any.
    pub intrinsic_attributes: FxHashMap<(FuncId, InstId), Arc<Attributes>>,
    /// LLVM's number for the convention of each call that does not have C's.
    pub call_conventions: FxHashMap<(FuncId, InstId), u32>,
    borrow: PhantomData<&'m ()>,
}

pub(super) struct Reader<'m> {
    pub snapshot: Snapshot<'m>,
    constants: FxHashMap<LLVMValueRef, Value>,
    types: FxHashMap<LLVMTypeRef, Type>,
    attributes: FxHashMap<*const c_void, Arc<Attributes>>,
    nodes: FxHashMap<LLVMMetadataRef, Arc<MetadataNode>>,
    metadata_kinds: FxHashMap<u32, Arc<str>>,
    /// The declarations that are [`Opcode`]s.
    pub intrinsics: FxHashMap<LLVMValueRef, Opcode>,
    pub sources: Sources,
}

impl<'m> Snapshot<'m> {
    /// Copies a module that verifies. Nothing else may change it until [`Self::apply`].
    pub fn take(module: &'m inkwell::module::Module<'_>) -> Self {
        let mut reader = Reader {
            snapshot: Snapshot {
                module: module.as_mut_ptr(),
                context: module.get_context().raw(),
                taken: ir::Module::default(),
                functions: IndexVec::new(),
                globals: IndexVec::new(),
                constants: IndexVec::new(),
                types: IndexVec::new(),
                nodes: Vec::new(),
                intrinsic_attributes: FxHashMap::default(),
                call_conventions: FxHashMap::default(),
                borrow: PhantomData,
            },
            constants: FxHashMap::default(),
            types: FxHashMap::default(),
            attributes: FxHashMap::default(),
            nodes: FxHashMap::default(),
            metadata_kinds: FxHashMap::default(),
            intrinsics: FxHashMap::default(),
            sources: Sources::default(),
        };
        reader.snapshot.taken.source_file = module.get_source_file_name().to_string_lossy().into_owned();
        reader.snapshot.taken.triple = module.get_triple().as_str().to_string_lossy().into_owned();
        // SAFETY: the module is alive.
        reader.snapshot.taken.awaits_gcov = unsafe { shim::eqopt_awaits_gcov(module.as_mut_ptr()) };
        // SAFETY: as above.
        reader.snapshot.taken.is_fortran = unsafe { shim::eqopt_is_made_by(module.as_mut_ptr(), c"flang ".as_ptr()) };
        // SAFETY: as above.
        reader.snapshot.taken.is_rust = unsafe { shim::eqopt_is_made_by(module.as_mut_ptr(), c"rustc ".as_ptr()) };
        for space in 0..=COMMON_ADDRESS_SPACES {
            reader.note_address_space(space);
        }
        reader.read_symbols();
        reader.snapshot
    }

    pub fn taken(&self) -> &ir::Module {
        &self.taken
    }

    /// The elements of each array or vector that LLVM keeps as plain data, unless it has more than `most`.
    pub fn packed_data(&self, most: u32) -> FxHashMap<ConstId, Vec<u128>> {
        // SAFETY: the constants are alive, and an index beyond the last element gives null.
        let elements = |constant: LLVMValueRef| unsafe {
            if LLVMIsAConstantDataSequential(constant).is_null() || !LLVMGetAggregateElement(constant, most).is_null() {
                return None;
            }
            let all = (0..most).map(|index| LLVMGetAggregateElement(constant, index)).take_while(|own| !own.is_null());
            let bits = |element| {
                let mut words = [0; 2];
                shim::eqopt_literal_bits(element, &mut words).then(|| u128::from(words[1]) << 64 | u128::from(words[0]))
            };
            all.map(bits).collect()
        };
        self.constants.iter_enumerated().filter_map(|(id, &constant)| Some((id, elements(constant)?))).collect()
    }

    /// A copy to edit.
    pub fn module(&self) -> ir::Module {
        self.taken.clone()
    }
}

/// # Safety
/// `value` must be alive.
pub(super) unsafe fn name_of(value: LLVMValueRef) -> String {
    let mut length = 0;
    // SAFETY: the name lives as long as the value.
    unsafe { Text::new(LLVMGetValueName2(value, &mut length), length).to_owned() }
}

impl Reader<'_> {
    fn read_symbols(&mut self) {
        let module = self.snapshot.module;
        // SAFETY: the module is alive and only read.
        let (functions, globals): (Vec<_>, Vec<_>) = unsafe {
            let globals = walk(LLVMGetFirstGlobal(module), LLVMGetNextGlobal)
                .chain(walk(LLVMGetFirstGlobalAlias(module), LLVMGetNextGlobalAlias))
                .chain(walk(LLVMGetFirstGlobalIFunc(module), LLVMGetNextGlobalIFunc));
            (walk(LLVMGetFirstFunction(module), LLVMGetNextFunction).collect(), globals.collect())
        };
        for &function in &functions {
            self.constants.insert(function, Value::Function(self.snapshot.functions.push(function)));
            self.note_intrinsic(function);
        }
        for &global in &globals {
            self.constants.insert(global, Value::Global(self.snapshot.globals.push(global)));
        }
        self.snapshot.taken.globals = globals.into_iter().map(|global| self.global(global)).collect();
        self.snapshot.taken.functions = functions
            .into_iter()
            .enumerate()
            .map(|(id, function)| Arc::new(self.function(id.into(), function)))
            .collect();
    }

    fn note_intrinsic(&mut self, function: LLVMValueRef) {
        // SAFETY: `function` is alive, and the name of an intrinsic is static.
        let name = unsafe {
            let (id, mut length) = (LLVMGetIntrinsicID(function), 0);
            (id != 0).then(|| Text::new(LLVMIntrinsicGetName(id, &mut length), length).to_owned())
        };
        let opcode = name.and_then(|name| Opcode::of_intrinsic(name.strip_prefix("llvm.")?));
        self.intrinsics.extend(opcode.map(|opcode| (function, opcode)));
    }

    fn note_address_space(&mut self, space: u32) {
        // SAFETY: the module is alive.
        let found = unsafe { shim::eqopt_space_layout(self.snapshot.module, space) };
        let layout = &mut self.snapshot.taken.layout;
        (layout.alloca_space, layout.globals_space) = (found.alloca_space, found.globals_space);
        let pointer = PointerLayout { bits: found.bits, index_bits: found.index_bits, integral: found.integral };
        layout.pointers.insert(space, pointer);
    }

    fn global(&mut self, global: LLVMValueRef) -> Global {
        // SAFETY: `global` is alive, and what only variables have is asked only of variables.
        unsafe {
            let (llvm_type, space) = (LLVMGlobalGetValueType(global), LLVMGetPointerAddressSpace(LLVMTypeOf(global)));
            let mut read = Global {
                linkage: LINKAGES.ours(LLVMGetLinkage(global)).unwrap_or(Linkage::External),
                initializer: value_operands(global).next().map(|(_, initializer)| self.constant(initializer)),
                ..Global::variable(&name_of(global), space, self.ty(llvm_type), 1)
            };
            match LLVMGetValueKind(global) {
                LLVMValueKind::LLVMGlobalAliasValueKind => read.kind = GlobalKind::Alias,
                LLVMValueKind::LLVMGlobalIFuncValueKind => read.kind = GlobalKind::IFunc,
                _ => {
                    read.align = match LLVMGetAlignment(global) {
                        0 if LLVMTypeIsSized(llvm_type) != 0 => {
                            LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(self.snapshot.module), llvm_type).into()
                        }
                        declared => declared.max(1).into(),
                    };
                    read.constant = LLVMIsGlobalConstant(global) != 0;
                    read.externally_initialized = LLVMIsExternallyInitialized(global) != 0;
                    read.thread_local = LLVMIsThreadLocal(global) != 0;
                    let section = LLVMGetSection(global);
                    if !section.is_null() {
                        read.section = std::ffi::CStr::from_ptr(section).to_string_lossy().into_owned();
                    }
                    read.metadata = self.attachments(global, LLVMGlobalCopyAllMetadata);
                }
            }
            read
        }
    }

    pub fn ty(&mut self, ty: LLVMTypeRef) -> Type {
        if let Some(&known) = self.types.get(&ty) {
            return known;
        }
        let read = self.builtin_type(ty).unwrap_or_else(|| {
            let info = TypeInfo { shape: self.shape(ty), size: self.size_of(ty) };
            self.snapshot.types.push(ty);
            Type::Other(self.snapshot.taken.types.push(info))
        });
        self.types.insert(ty, read);
        read
    }

    pub fn size_of(&self, ty: LLVMTypeRef) -> Option<u64> {
        // SAFETY: the module and the type are alive.
        unsafe { shim::eqopt_size_of(self.snapshot.module, ty) }.try_into().ok()
    }

    fn builtin_type(&mut self, ty: LLVMTypeRef) -> Option<Type> {
        use LLVMTypeKind::*;
        // SAFETY: `ty` is alive, and each question fits its kind.
        unsafe {
            Some(match LLVMGetTypeKind(ty) {
                LLVMVoidTypeKind => Type::Void,
                LLVMIntegerTypeKind => Type::Int(LLVMGetIntTypeWidth(ty)),
                LLVMHalfTypeKind => Type::Float(FloatKind::Half),
                LLVMBFloatTypeKind => Type::Float(FloatKind::BFloat),
                LLVMFloatTypeKind => Type::Float(FloatKind::Float),
                LLVMDoubleTypeKind => Type::Float(FloatKind::Double),
                LLVMX86_FP80TypeKind => Type::Float(FloatKind::X86Fp80),
                LLVMFP128TypeKind => Type::Float(FloatKind::Fp128),
                LLVMPPC_FP128TypeKind => Type::Float(FloatKind::PpcFp128),
                LLVMPointerTypeKind => {
                    self.note_address_space(LLVMGetPointerAddressSpace(ty));
                    Type::Ptr(LLVMGetPointerAddressSpace(ty))
                }
                kind @ (LLVMVectorTypeKind | LLVMScalableVectorTypeKind) => {
                    let lanes = LLVMGetVectorSize(ty).try_into().ok()?;
                    Type::vector(self.ty(LLVMGetElementType(ty)), lanes, kind == LLVMScalableVectorTypeKind)?
                }
                _ => return None,
            })
        }
    }

    fn shape(&mut self, ty: LLVMTypeRef) -> Shape {
        // SAFETY: `ty` is alive, and each question fits its kind.
        unsafe {
            match LLVMGetTypeKind(ty) {
                LLVMTypeKind::LLVMArrayTypeKind => {
                    Shape::Array { element: self.ty(LLVMGetElementType(ty)), len: LLVMGetArrayLength2(ty) }
                }
                LLVMTypeKind::LLVMStructTypeKind if LLVMIsOpaqueStruct(ty) == 0 => {
                    let fields = (0..LLVMCountStructElementTypes(ty)).map(|field| LLVMStructGetTypeAtIndex(ty, field));
                    Shape::Struct { fields: fields.map(|field| self.ty(field)).collect() }
                }
                _ => Shape::Opaque,
            }
        }
    }

    /// Any operand that is not local to a function.
    pub fn constant(&mut self, value: LLVMValueRef) -> Value {
        if let Some(&known) = self.constants.get(&value) {
            return known;
        }
        let read = self.new_constant(value);
        self.constants.insert(value, read);
        read
    }

    fn new_constant(&mut self, value: LLVMValueRef) -> Value {
        use LLVMValueKind::*;
        // SAFETY: `value` is alive, and each question fits its kind.
        unsafe {
            let ty = self.ty(LLVMTypeOf(value));
            let mut words = [0; 2];
            if LLVMIsConstant(value) != 0
                && !matches!(ty, Type::Other(_))
                && shim::eqopt_literal_bits(value, &mut words)
            {
                return Value::Literal(Literal::new(ty, u128::from(words[1]) << 64 | u128::from(words[0])));
            }
            let operands =
                |reader: &mut Self| value_operands(value).map(|(_, operand)| reader.constant(operand)).collect();
            let kind = match LLVMGetValueKind(value) {
                LLVMUndefValueValueKind => return Value::Undef(ty),
                LLVMPoisonValueKind => return Value::Poison(ty),
                LLVMConstantAggregateZeroValueKind => ConstantKind::Zero,
                LLVMConstantArrayValueKind | LLVMConstantStructValueKind | LLVMConstantVectorValueKind => {
                    ConstantKind::Aggregate(operands(self))
                }
                LLVMConstantDataVectorValueKind => {
                    let lanes = 0..LLVMGetVectorSize(LLVMTypeOf(value));
                    ConstantKind::Aggregate(lanes.map(|at| self.constant(LLVMGetAggregateElement(value, at))).collect())
                }
                LLVMConstantExprValueKind => {
                    let mut operands = operands(self);
                    match self.pure_opcode(value, LLVMGetConstOpcode(value), &mut operands) {
                        Some(opcode) => {
                            ConstantKind::Expr(opcode, Flags::from_bits_retain(shim::eqopt_flags(value)), operands)
                        }
                        None => ConstantKind::Opaque(operands),
                    }
                }
                LLVMInlineAsmValueKind => {
                    let mut length = 0;
                    ConstantKind::InlineAsm(
                        Text::new(LLVMGetInlineAsmAsmString(value, &mut length), length).to_owned().into(),
                    )
                }
                LLVMMetadataAsValueValueKind => ConstantKind::Metadata(self.metadata(value, METADATA_DEPTH)),
                _ => ConstantKind::Opaque(operands(self)),
            };
            self.snapshot.constants.push(value);
            self.snapshot.taken.add_constant(ty, kind)
        }
    }

    /// The attributes of a function or call with `params` parameters.
    pub fn attributes(&mut self, holder: LLVMValueRef, params: u32) -> Arc<Attributes> {
        // SAFETY: `holder` is a live function or call.
        let identity = unsafe { shim::eqopt_attributes_identity(holder) };
        if let Some(known) = self.attributes.get(&identity) {
            return known.clone();
        }
        let mut params: Vec<_> = (1..=params).map(|index| self.attribute_set(holder, index)).collect();
        // Calls with different numbers of arguments can share a list.
        params.truncate(params.iter().rposition(|set| !set.0.is_empty()).map_or(0, |last| last + 1));
        let read = Arc::new(Attributes {
            function: self.attribute_set(holder, LLVMAttributeFunctionIndex),
            result: self.attribute_set(holder, LLVMAttributeReturnIndex),
            params,
        });
        self.attributes.insert(identity, read.clone());
        read
    }

    fn attribute_set(&mut self, holder: LLVMValueRef, index: u32) -> AttributeSet {
        // SAFETY: `holder` is a live function or call, and the list has room for what LLVM counted.
        unsafe {
            let is_call = LLVMIsAFunction(holder).is_null();
            let count = if is_call { LLVMGetCallSiteAttributeCount } else { LLVMGetAttributeCountAtIndex };
            let fill = if is_call { LLVMGetCallSiteAttributes } else { LLVMGetAttributesAtIndex };
            let mut list = vec![std::ptr::null_mut(); count(holder, index) as usize];
            fill(holder, index, list.as_mut_ptr());
            let entries = list.into_iter().map(|attribute| {
                let (mut length, mut bounds) = (0, [0; 2]);
                let value = if LLVMIsStringAttribute(attribute) != 0 {
                    let text = Text::new(LLVMGetStringAttributeValue(attribute, &mut length), length as usize);
                    AttributeValue::Text(text.to_owned().into())
                } else if LLVMIsEnumAttribute(attribute) != 0 {
                    AttributeValue::Builtin(LLVMGetEnumAttributeValue(attribute))
                } else if LLVMIsTypeAttribute(attribute) != 0 {
                    AttributeValue::Type(self.ty(LLVMGetTypeAttributeValue(attribute)))
                } else if shim::eqopt_attribute_range(attribute, &mut bounds) {
                    AttributeValue::Range(bounds[0], bounds[1])
                } else {
                    AttributeValue::Opaque(
                        shim::eqopt_attribute_text(self.snapshot.context, attribute).to_owned().into(),
                    )
                };
                (shim::eqopt_attribute_name(attribute).to_owned().into(), value)
            });
            AttributeSet(entries.collect())
        }
    }

    /// The metadata that `list` finds on `holder`, apart from its debug info.
    pub fn attachments(
        &mut self,
        holder: LLVMValueRef,
        list: unsafe extern "C" fn(LLVMValueRef, *mut usize) -> *mut LLVMValueMetadataEntry,
    ) -> Attachments {
        const DEBUG_KIND: u32 = 0;
        let (context, mut count) = (self.snapshot.context, 0);
        // SAFETY: `holder` is alive and fits `list`; the entries are read within their count, then freed.
        unsafe {
            let entries = list(holder, &mut count);
            let attachments = (0..count as u32)
                .map(|index| {
                    (
                        LLVMValueMetadataEntriesGetKind(entries, index),
                        LLVMValueMetadataEntriesGetMetadata(entries, index),
                    )
                })
                .filter(|&(kind, _)| kind != DEBUG_KIND)
                .map(|(kind, node)| {
                    let name = || shim::eqopt_metadata_kind_name(context, kind).to_owned().into();
                    (self.metadata_kinds.entry(kind).or_insert_with(name).clone(), self.node(node, METADATA_DEPTH))
                })
                .collect();
            LLVMDisposeValueMetadataEntries(entries);
            attachments
        }
    }

    /// Metadata in the form in which the C API passes it: as a value.
    fn metadata(&mut self, wrapped: LLVMValueRef, depth: usize) -> Metadata {
        // SAFETY: `wrapped` is null or alive, and each question fits its kind.
        unsafe {
            let mut length = 0;
            if wrapped.is_null() {
                Metadata::Null
            } else if LLVMIsConstant(wrapped) != 0 {
                Metadata::Value(self.constant(wrapped))
            } else if !LLVMIsAMDString(wrapped).is_null() {
                Metadata::String(Text::new(LLVMGetMDString(wrapped, &mut length), length as usize).to_owned().into())
            } else {
                Metadata::Node(self.node(LLVMValueAsMetadata(wrapped), depth))
            }
        }
    }

    fn node(&mut self, node: LLVMMetadataRef, depth: usize) -> Arc<MetadataNode> {
        if let Some(known) = self.nodes.get(&node) {
            return known.clone();
        }
        let origin = Some(self.snapshot.nodes.len());
        self.snapshot.nodes.push(node);
        let with_operands = |operands| Arc::new(MetadataNode { operands, distinct: false, origin });
        // A cycle that comes back here finds the node opaque.
        self.nodes.insert(node, with_operands(Vec::new()));
        // SAFETY: `node` is alive, and the list has room for what LLVM counted.
        let (itself, operands) = unsafe {
            if depth == 0 || !matches!(LLVMGetMetadataKind(node), LLVMMetadataKind::LLVMMDTupleMetadataKind) {
                return with_operands(Vec::new());
            }
            let itself = LLVMMetadataAsValue(self.snapshot.context, node);
            let mut operands = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(itself) as usize];
            LLVMGetMDNodeOperands(itself, operands.as_mut_ptr());
            (itself, operands)
        };
        let operands = operands.into_iter();
        let operands =
            operands.map(|each| if each == itself { Metadata::Itself } else { self.metadata(each, depth - 1) });
        let read = with_operands(operands.collect());
        self.nodes.insert(node, read.clone());
        read
    }
}
