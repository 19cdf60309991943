//! Metadata. Debug info is opaque here; it stays in LLVM.

use std::sync::Arc;

use super::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Metadata {
    Null,
    String(Arc<str>),
    Value(Value),
    Node(Arc<MetadataNode>),
    /// The node that has this operand, as in a loop id or an alias scope.
    Itself,
}

/// A tuple.
#[derive(Debug)]
pub struct MetadataNode {
    /// Empty for debug info, and where the input nests too deeply or loops back.
    pub operands: Vec<Metadata>,
    /// A new distinct node is known by its allocation. Only such a node can contain itself.
    pub distinct: bool,
    /// Which node of the input this is.
    pub origin: Option<usize>,
}

/// The metadata attached to something, by kind: `tbaa`, `llvm.loop` and so on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attachments(Vec<(Arc<str>, Arc<MetadataNode>)>);

impl MetadataNode {
    pub fn new(operands: impl Into<Vec<Metadata>>) -> Arc<Self> {
        Arc::new(Self { operands: operands.into(), distinct: false, origin: None })
    }

    pub fn distinct(operands: impl Into<Vec<Metadata>>) -> Arc<Self> {
        Arc::new(Self { operands: operands.into(), distinct: true, origin: None })
    }

    pub fn int(&self, index: usize) -> Option<i128> {
        match self.operands.get(index)? {
            Metadata::Value(value) => value.as_int(),
            _ => None,
        }
    }

    pub fn string(&self, index: usize) -> Option<&str> {
        match self.operands.get(index)? {
            Metadata::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn node(&self, index: usize) -> Option<&Arc<MetadataNode>> {
        match self.operands.get(index)? {
            Metadata::Node(node) => Some(node),
            _ => None,
        }
    }
}

/// Nodes are compared by identity, as LLVM's are.
impl PartialEq for MetadataNode {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.origin.is_some() && self.origin == other.origin
    }
}

impl Attachments {
    pub fn get(&self, kind: &str) -> Option<&Arc<MetadataNode>> {
        self.iter().find(|&(known, _)| known == kind).map(|(_, node)| node)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Arc<MetadataNode>)> {
        self.0.iter().map(|(kind, node)| (&**kind, node))
    }

    pub fn set(&mut self, kind: &str, node: Arc<MetadataNode>) {
        self.remove(kind);
        self.0.push((kind.into(), node));
    }

    pub fn remove(&mut self, kind: &str) {
        self.0.retain(|(known, _)| **known != *kind);
    }
}

impl FromIterator<(Arc<str>, Arc<MetadataNode>)> for Attachments {
    fn from_iter<I: IntoIterator<Item = (Arc<str>, Arc<MetadataNode>)>>(attachments: I) -> Self {
        Self(attachments.into_iter().collect())
    }
}
