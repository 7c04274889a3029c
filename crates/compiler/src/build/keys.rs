//! The edges under which a probe can file a condition.

use crate::automaton::{
    Cell, Grid, Index, IntervalIndex, LeafProbe, NodeId, PathId, Piece, PieceIndex,
};
use crate::condition::{Atom, Domain, Literal, Test};

/// What an event must have on a path to follow an edge.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key<'a> {
    Absent,
    Literal(&'a Literal),
    Piece(Piece),
    FoldedPiece(Piece),
    Cell(Domain, Cell),
    /// A leaf that passes a test, which the probe must run.
    Passes(&'a Test),
    /// A leaf that fails one, likewise.
    Fails(Atom<'a>),
}

/// Sorts edges into the indexes of a probe. `grids` are those that the cells refer to.
pub(super) fn probe<'a>(
    path: PathId,
    grids: Vec<Grid>,
    edges: impl Iterator<Item = (Key<'a>, NodeId)>,
) -> LeafProbe {
    let mut absent = None;
    let (mut literals, mut tests, mut pieces, mut folded) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut cells: [Vec<_>; Domain::ALL.len()] = Default::default();
    for (key, node) in edges {
        match key {
            Key::Absent => absent = Some(node),
            Key::Literal(literal) => literals.push((literal.clone(), node)),
            Key::Piece(piece) => pieces.push((piece, node)),
            Key::FoldedPiece(piece) => folded.push((piece, node)),
            Key::Cell(domain, cell) => cells[domain as usize].push((cell, node)),
            Key::Passes(test) => tests.push((test.clone(), node)),
            Key::Fails(atom) => tests.push((Test::Not(Box::new(atom.to_test())), node)),
        }
    }
    let mut indexes = Vec::new();
    indexes.extend((!tests.is_empty()).then(|| Index::Tests(tests.into())));
    indexes.extend((!pieces.is_empty()).then(|| Index::Pieces(Box::new(PieceIndex::new(pieces)))));
    indexes.extend(
        (!folded.is_empty()).then(|| Index::FoldedPieces(Box::new(PieceIndex::new(folded)))),
    );
    for (grid, cells) in grids.into_iter().zip(cells).filter(|(_, cells)| !cells.is_empty()) {
        indexes.push(Index::Intervals(IntervalIndex::new(grid, cells)));
    }
    LeafProbe {
        path,
        absent,
        read_ahead: Box::default(),
        literals: literals.into(),
        indexes: indexes.into(),
    }
}
