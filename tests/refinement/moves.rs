//! Instructions for the patterns that move values: between lanes, along edges and through memory.

use symbolic_expressions::Sexp;

use super::generator::{Bindings, Generator};
use super::patterns::{head, parts};
use super::syntax::{Kind, Type};

impl Generator<'_> {
    pub fn move_lanes(&mut self, op: &str, operands: &[&Sexp], ty: Type, bindings: &mut Bindings) -> String {
        let is_extraction = op == "extractelement";
        if ty.kind == Kind::Ptr || is_extraction != (ty.lanes == 1) {
            return self.value(ty);
        }
        let resizes = is_extraction || op == "shufflevector" && self.chance(20);
        let from = if resizes { ty.times(self.pick(&[2, 3])) } else { ty };
        let (vector, last) = (self.term(operands[0], from, bindings), head(operands[operands.len() - 1]));
        if op == "shufflevector" {
            let (other, lanes) = (self.term(operands[1], from, bindings), Type::int(32).times(ty.lanes));
            let mask = self
                .bind(&format!("{last}/{}", from.lanes), lanes, bindings, |this, _| this.mask(from.lanes, ty.lanes));
            return self.emit(ty, &format!("{op} {from} {vector}, {from} {other}, {lanes} {mask}"));
        }
        let index = self.bind(last, Type::int(2), bindings, |this, _| match this.rng.u32(..10) {
            0 if last.starts_with('?') => this.operand(Type::int(2)),
            1 => "-1".to_owned(),
            _ => this.rng.i32(-2..2).to_string(),
        });
        if is_extraction {
            return self.emit(ty, &format!("{op} {from} {vector}, i2 {index}"));
        }
        let element = self.term(operands[1], ty.times(1), bindings);
        self.emit(ty, &format!("{op} {ty} {vector}, {} {element}, i2 {index}", ty.times(1)))
    }

    fn mask(&mut self, from: usize, lanes: usize) -> String {
        let kind = self.rng.u32(..5);
        let lane = |lane: usize| match kind {
            0 => format!("i32 {}", lane % from),
            1 | 2 => format!("i32 {}", (lanes - 1 - lane) % from),
            _ if self.chance(5) => "i32 poison".to_owned(),
            _ => format!("i32 {}", self.rng.usize(..2 * from)),
        };
        format!("<{}>", Vec::from_iter((0..lanes).map(lane)).join(", "))
    }

    /// Each operand is built on an edge of its own, where a branch may tell something of it.
    pub fn phi(&mut self, operands: &[&Sexp], ty: Type, bindings: &mut Bindings) -> String {
        let shared =
            parts(operands[0]).iter().filter(|part| head(part).starts_with('?') && parts(operands[1]).contains(part));
        for variable in shared {
            self.term(variable, ty, bindings);
        }
        let condition = self.condition();
        let [first, second] = [0, 1].map(|edge| {
            let mut own = bindings.clone();
            move |this: &mut Self| {
                let value = this.term(operands[edge], ty, &mut own);
                if this.chance(15) {
                    this.sink(ty, &value);
                }
                Some(value)
            }
        });
        self.branch(&condition, ty, first, second)
    }

    /// A load after accesses near its address, some of them on one path only.
    pub fn load(&mut self, ty: Type) -> String {
        if ty.lanes > 1 || ty.kind == Kind::Ptr || !ty.bits.is_multiple_of(8) {
            return self.value(ty);
        }
        let base = self.param(Type::PTR);
        for _ in 0..self.rng.usize(1..4) {
            if self.chance(20) {
                let access = |this: &mut Self| {
                    this.access_near(&base, ty);
                    None
                };
                let condition = self.condition();
                self.branch(&condition, ty, access, |_| None);
            } else {
                self.access_near(&base, ty);
            }
        }
        let address = self.near(&base, ty);
        self.emit(ty, &format!("load {ty}, ptr {address}, align 1"))
    }

    fn access_near(&mut self, base: &str, wanted: Type) {
        let ty = if self.chance(75) { wanted } else { self.pick(&[Type::int(8), Type::int(32), Type::float(32)]) };
        let address = if self.chance(15) { self.param(Type::PTR) } else { self.near(base, wanted) };
        if self.chance(60) {
            let value = self.operand(ty);
            self.line(&format!("store {ty} {value}, ptr {address}, align 1"));
        } else {
            self.emit(ty, &format!("load {ty}, ptr {address}, align 1"));
        }
    }

    fn near(&mut self, base: &str, ty: Type) -> String {
        let (size, mut address) = (i64::from(ty.bits / 8), base.to_owned());
        for offset in self.pick(&[&[][..], &[], &[0], &[1], &[size], &[size - 1], &[size, -size]]) {
            let flags = self.flags("getelementptr", &[]);
            address = self.emit(Type::PTR, &format!("getelementptr {flags}i8, ptr {address}, i64 {offset}"));
        }
        address
    }
}
