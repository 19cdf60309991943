// The names that debug info gives to values. Declared for Rust in shim.rs.

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;

struct Text {
  const char *Data;
  size_t Length;
};

namespace {

struct Name {
  std::string Spelling;
  DIType *Type;
  // The value is the address of what is named.
  bool IsAddress;
  // Of several names for one value the nearest wins, and of those the first: `j = i` also calls `i` by the name `j`.
  unsigned Distance;
};

bool isIndirect(DIType *Type) {
  return is_contained({dwarf::DW_TAG_pointer_type, dwarf::DW_TAG_reference_type, dwarf::DW_TAG_rvalue_reference_type},
                      Type->getTag());
}

// Without typedefs and qualifiers.
DIType *underlying(DIType *Type) {
  while (isa_and_nonnull<DIDerivedType>(Type) && !isIndirect(Type))
    Type = cast<DIDerivedType>(Type)->getBaseType();
  return Type;
}

// The field of a Fortran array's descriptor that lies `Bit` bits into it, as the intrinsic that reads it.
std::optional<Name> descriptorField(Name Array, uint64_t Bit, unsigned WordBits) {
  // An address, a length and eight bytes come before the three words of each dimension.
  uint64_t Header = 2 * WordBits + 64;
  if (Bit == 0)
    return Name{Array.Spelling, nullptr, false, Array.Distance};
  if (Bit < Header)
    return std::nullopt;
  const char *Fields[] = {"lbound(", "size(", "stride("};
  uint64_t Word = (Bit - Header) / WordBits;
  return Name{Fields[Word % 3] + Array.Spelling + ", " + std::to_string(Word / 3 + 1) + ")", nullptr, false,
              Array.Distance};
}

// The scalar that starts `Bit` bits into `Object`. `Separator` goes before the name of its first member.
std::optional<Name> field(Name Object, StringRef Separator, uint64_t Bit, unsigned WordBits) {
  auto *Record = dyn_cast_or_null<DICompositeType>(underlying(Object.Type));
  if (!Record || Record->getTag() == dwarf::DW_TAG_enumeration_type) {
    if (Bit != 0 || Separator == "->")
      return std::nullopt;
    return Name{Object.Spelling, Object.Type, false, Object.Distance};
  }
  if (Record->getRawDataLocation())
    return descriptorField(Object, Bit, WordBits);
  for (DINode *Element : Record->getElements()) {
    auto *Member = dyn_cast_or_null<DIDerivedType>(Element);
    if (!Member || Member->isStaticMember() || Member->isBitField() || !underlying(Member->getBaseType()))
      continue;
    uint64_t Start = Member->getOffsetInBits();
    if (Bit < Start || Bit - Start >= underlying(Member->getBaseType())->getSizeInBits())
      continue;
    // A container's own name says more than those of the private members that lead to its first pointer.
    bool IsHidden = Member->getName().empty() || (Member->getName().starts_with("_") && Start == 0);
    std::string Spelling = IsHidden ? Object.Spelling : (Object.Spelling + Separator + Member->getName()).str();
    Name Part{Spelling, Member->getBaseType(), true, Object.Distance};
    if (auto Found = field(Part, IsHidden ? Separator : ".", Bit - Start, WordBits))
      return Found;
  }
  return std::nullopt;
}

class Namer {
  const DataLayout &Layout;
  // The inlined calls that brought loops with them. The variables of any other, such as an accessor's `this`, would
  // mean nothing where the loop is.
  SmallPtrSet<DILocation *, 8> LoopFrames;

  void offer(Value *V, Name Offered) {
    // flang's own variables start with a dot.
    if (Offered.Spelling.empty() || Offered.Spelling[0] == '.')
      return;
    auto [Known, IsNew] = Names.try_emplace(V, Offered);
    if (!IsNew && Offered.Distance < Known->second.Distance)
      Known->second = std::move(Offered);
  }

public:
  MapVector<Value *, Name> Names;

  explicit Namer(Function &F) : Layout(F.getDataLayout()) {
    SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> BackEdges;
    FindFunctionBackedges(F, BackEdges);
    for (auto [Latch, Header] : BackEdges)
      for (DILocation *At = Latch->getTerminator()->getDebugLoc(); At; At = At->getInlinedAt())
        LoopFrames.insert(At->getInlinedAt());
  }

  void readRecord(DbgVariableRecord &Record) {
    if (Record.hasArgList() || Record.isKillLocation())
      return;
    Value *V = Record.getVariableLocationOp(0);
    DILocalVariable *Variable = Record.getVariable();
    DILocation *Frame = Record.getDebugLoc().getInlinedAt();
    if (!isa_and_nonnull<Instruction, Argument>(V) || (Frame && !LoopFrames.contains(Frame)))
      return;
    unsigned Distance = 0;
    for (DILocation *Call = Frame; Call; Call = Call->getInlinedAt())
      Distance += 2;
    Name Whole{Variable->getName().str(), Variable->getType(), Record.isAddressOfVariable(), Distance};
    DIExpression *Expression = Record.getExpression();
    if (Expression->getNumElements() == 0) {
      offer(V, Whole);
    } else if (Expression->isDeref() && !Whole.IsAddress) {
      offer(V, {Whole.Spelling, Whole.Type, true, Distance});
    } else if (auto Fragment = Expression->getFragmentInfo(); Fragment && Expression->getNumElements() == 3) {
      // The pointer of a slice goes by the slice's name.
      bool IsFirstPointer = Fragment->OffsetInBits == 0 && V->getType()->isPointerTy();
      auto Part = IsFirstPointer ? Name{Whole.Spelling, nullptr, false, Distance}
                                 : field(Whole, ".", Fragment->OffsetInBits, Layout.getPointerSizeInBits());
      if (Part && !Whole.IsAddress)
        offer(V, {Part->Spelling, Part->Type, false, Distance + 1});
    }
  }

  void readGlobal(GlobalVariable &Global) {
    SmallVector<DIGlobalVariableExpression *, 1> Variables;
    Global.getDebugInfo(Variables);
    // The members of a Fortran common block share one symbol.
    if (Variables.size() == 1)
      offer(&Global, {Variables[0]->getVariable()->getName().str(), Variables[0]->getVariable()->getType(), true, 0});
  }

  // Names a load after the variable or the field that it reads.
  void readLoad(LoadInst &Load) {
    APInt Offset(Layout.getIndexTypeSizeInBits(Load.getPointerOperandType()), 0);
    auto Base = Names.find(Load.getPointerOperand()->stripAndAccumulateConstantOffsets(Layout, Offset, true));
    if (Base == Names.end() || !Offset.isIntN(32))
      return;
    Name Object = Base->second;
    StringRef Separator = ".";
    if (!Object.IsAddress) {
      auto *Pointer = dyn_cast_or_null<DIDerivedType>(underlying(Object.Type));
      if (!Pointer)
        return;
      Object.Type = Pointer->getBaseType();
      Separator = Pointer->getTag() == dwarf::DW_TAG_pointer_type ? "->" : ".";
    }
    ++Object.Distance;
    if (auto Found = field(Object, Separator, Offset.getZExtValue() * 8, Layout.getPointerSizeInBits()))
      offer(&Load, *Found);
  }
};

} // namespace

extern "C" {

// Calls `Found` for each value of a function that debug info names, with whether it is the address of what is named.
void eqopt_source_names(Function *F, void (*Found)(void *, Value *, Text, bool), void *List) {
  if (!F->getSubprogram())
    return;
  Namer Reader(*F);
  for (Instruction &Inst : instructions(*F)) {
    for (DbgVariableRecord &Record : filterDbgVars(Inst.getDbgRecordRange()))
      Reader.readRecord(Record);
    for (Value *Operand : Inst.operand_values())
      if (auto *Global = isa<Constant>(Operand) ? dyn_cast<GlobalVariable>(Operand->stripInBoundsOffsets()) : nullptr)
        Reader.readGlobal(*Global);
  }
  for (Instruction &Inst : instructions(*F))
    if (auto *Load = dyn_cast<LoadInst>(&Inst))
      Reader.readLoad(*Load);
  for (auto &[V, Named] : Reader.Names)
    Found(List, V, {Named.Spelling.data(), Named.Spelling.size()}, Named.IsAddress);
}

// The folder in which the compiler ran, if debug info says.
Text eqopt_compile_directory(Module *M) {
  auto Units = M->debug_compile_units();
  StringRef Directory = Units.empty() ? "" : (*Units.begin())->getDirectory();
  return {Directory.data(), Directory.size()};
}
}
