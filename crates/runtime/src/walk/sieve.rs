//! Passes an event through a sieve.

use fearless_simd::Simd;
use shiwake_compiler::{Mesh, Rows, Sieve};

use super::Walk;
use super::anchors::Pick;
use crate::event::FieldId;

impl<S: Simd> Walk<'_, S> {
    #[inline(always)]
    pub(super) fn sift(&mut self, sieve: &Sieve) {
        let (mut rows, mut in_elements, mut to_anchor) = (sieve.rows(), 0, 0);
        // Anchors help only a row that has a second condition to test in the same element.
        let mut to_pair = sieve.unfinished;
        for mesh in &sieve.meshes {
            if rows & mesh.rows == 0 {
                continue;
            }
            let field = self.field(mesh.path);
            let passed = match self.reader.lone_leaf(field) {
                Some(leaf) => mesh.accepting(self.reader.simd, leaf),
                None => {
                    if self.reader.field(field).has_scoped_leaf {
                        to_pair |= in_elements & mesh.rows;
                        in_elements |= mesh.rows;
                    }
                    if self.reader.field(field).leaves.len() > 1 {
                        to_anchor |= mesh.keyed;
                    }
                    self.passing(mesh, field)
                }
            };
            rows &= passed | !mesh.rows;
        }
        // A mesh does not say which leaf it passed a row for.
        let witness = self.witness.filter(|_| rows & in_elements == 0);
        to_anchor &= to_pair;
        if rows & to_anchor != 0 {
            self.witness = witness;
            for mesh in &sieve.meshes {
                self.anchor_rows(sieve, mesh, rows & to_anchor & mesh.keyed);
            }
        }
        for row in each_row(rows & !to_anchor) {
            self.check(self.automaton.node(sieve.nodes[row]), witness);
        }
    }

    /// The rows whose condition may hold for a field that is not a lone leaf.
    #[inline(never)]
    fn passing(&mut self, mesh: &Mesh, field: FieldId) -> Rows {
        vectorized!(self.reader.simd, {
            let (simd, anchors) = (self.reader.simd, &self.memory.anchors);
            let mut rows = if self.reader.field(field).has_free_leaf { 0 } else { mesh.absent };
            let mut candidates = anchors.candidates(&self.reader, field);
            while let Some(run) = candidates.next(anchors, &self.reader) {
                self.reader.find_leaf(
                    run,
                    #[inline(always)]
                    |_, leaf| {
                        rows |= mesh.accepting(simd, leaf);
                        false
                    },
                );
            }
            rows
        })
    }

    /// Enters the nodes of `rows`, each anchored to the leaves that it accepts on the mesh's path.
    #[inline(never)]
    fn anchor_rows(&mut self, sieve: &Sieve, mesh: &Mesh, rows: Rows) {
        if rows == 0 {
            return;
        }
        let (field, first_pick) = (self.field(mesh.path), self.memory.anchors.picks.len());
        vectorized!(self.reader.simd, {
            let mut candidates = self.memory.anchors.candidates(&self.reader, field);
            while let Some(run) = candidates.next(&self.memory.anchors, &self.reader) {
                let (simd, picks) = (self.reader.simd, &mut self.memory.anchors.picks);
                self.reader.find_leaf(
                    run,
                    #[inline(always)]
                    |number, leaf| {
                        for row in each_row(rows & mesh.accepting(simd, leaf)) {
                            picks.push(Pick::new(sieve.nodes[row], number));
                        }
                        false
                    },
                );
                self.follow_if_many(first_pick, field);
            }
            self.follow(first_pick, field);
        });
    }
}

#[inline(always)]
fn each_row(mut rows: Rows) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let row = (rows != 0).then(|| rows.trailing_zeros() as usize)?;
        rows &= rows - 1;
        Some(row)
    })
}
