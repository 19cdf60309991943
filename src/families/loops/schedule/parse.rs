//! Schedules from text, with no test of their legality, so that tests can make wrong ones.

use egg::Id;
use indexmap::IndexMap;
use symbolic_expressions::Sexp;

use super::{LoopKind, Map, Schedule, ScheduleNode, StatementTable, Tile, WHOLE};

impl<'a> Schedule<'a> {
    /// `term` is as in a note, but a statement is its index in `maps`.
    pub fn parse(table: &'a mut StatementTable<'a>, maps: &[Map], term: &str) -> Self {
        let mut nodes = Vec::new();
        let code = add(table, maps, &symbolic_expressions::parser::parse_str(term).unwrap(), &mut nodes);
        let nodes: IndexMap<_, _> =
            nodes.into_iter().enumerate().map(|(id, node)| (Id::from(id), node)).rev().collect();
        Self { table, nodes, code, is_forced: false }
    }
}

fn add(table: &mut StatementTable<'_>, maps: &[Map], term: &Sexp, nodes: &mut Vec<(ScheduleNode, Tile)>) -> Id {
    let number = |term: &Sexp| term.string().unwrap().parse::<usize>().unwrap();
    let node = if let Sexp::List(parts) = term {
        let last = add(table, maps, &parts[parts.len() - 1], nodes);
        let inner = nodes[usize::from(last)].1;
        match parts[0].string().unwrap().as_str() {
            "seq" => {
                let first = add(table, maps, &parts[1], nodes);
                let members = [table.members(nodes[usize::from(first)].1), table.members(inner)].concat();
                (ScheduleNode::Seq(first, last), Tile::new(table.group(members).unwrap(), inner.block))
            }
            "steady" => (ScheduleNode::Steady(last), Tile { steady: true, ..inner }),
            "packed" => {
                (ScheduleNode::Packed(number(&parts[1]), last), Tile { packed: 1 << number(&parts[1]), ..inner })
            }
            "pack" => (ScheduleNode::Pack(number(&parts[1]), last), Tile { packed: 0, ..inner }),
            operator => {
                let kind = LoopKind::ALL.into_iter().find(|kind| kind.operator() == operator).unwrap();
                let (coordinate, block) = (number(&parts[1]), number(&parts[2]) as i64);
                let step = if kind.is_straight() { 1 } else { number(&parts[3]) as i64 };
                let mut tile = inner.with_block(coordinate, block);
                tile.lanes |= u16::from(kind == LoopKind::Vector) << coordinate;
                (ScheduleNode::Loop { coordinate, block, step, body: last, kind }, tile)
            }
        }
    } else {
        let map = &maps[number(term)];
        let (block, id) =
            (std::array::from_fn(|at| if at < map.axes.len() { 1 } else { WHOLE }), table.place(map.clone()));
        (ScheduleNode::Statement, Tile::new(table.group(vec![id.unwrap()]).unwrap(), block))
    };
    nodes.push(node);
    Id::from(nodes.len() - 1)
}
