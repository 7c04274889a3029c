//! AWS's limit on wildcards: how many of their leading parts a single string can fit at once.
//!
//! Matching here is linear whatever the score. The limit exists so that a pattern which works here
//! also works on AWS.

use hashbrown::HashSet;

use crate::condition::Wildcard;

pub(super) const LIMIT: usize = 10;

#[derive(Clone, Copy, PartialEq)]
enum Token {
    /// Stands before each wildcard, for its empty leading part.
    Start,
    Star,
    Character(char),
}

/// Explores the sets of leading parts that strings can fit. A part is named by its last token.
pub(super) fn exceeds_limit(wildcards: &[Wildcard]) -> bool {
    if wildcards.iter().map(upper_bound).sum::<usize>() <= LIMIT {
        return false;
    }
    let tokens: Vec<Token> = wildcards.iter().flat_map(tokens).collect();
    let with_stars = |parts: &mut Vec<usize>| {
        let starred: Vec<usize> = parts
            .iter()
            .map(|part| part + 1)
            .filter(|&next| tokens.get(next) == Some(&Token::Star))
            .collect();
        parts.extend(starred);
        parts.sort_unstable();
        parts.dedup();
    };
    let mut start: Vec<usize> =
        (0..tokens.len()).filter(|&part| tokens[part] == Token::Start).collect();
    with_stars(&mut start);
    let (mut seen, mut unexplored) = (HashSet::new(), vec![start]);
    while let Some(parts) = unexplored.pop() {
        if parts.iter().filter(|&&part| tokens[part] != Token::Start).count() > LIMIT {
            return true;
        }
        // `Star` serves as a character that no wildcard names next.
        let named = parts
            .iter()
            .filter_map(|part| tokens.get(part + 1))
            .filter(|token| matches!(token, Token::Character(_)));
        for character in named.chain([&Token::Star]) {
            let stay = parts.iter().copied().filter(|&part| tokens[part] == Token::Star);
            let advance = parts
                .iter()
                .map(|part| part + 1)
                .filter(|&next| tokens.get(next) == Some(character));
            let mut next = stay.chain(advance).collect();
            with_stars(&mut next);
            if seen.insert(next.clone()) {
                unexplored.push(next);
            }
        }
    }
    false
}

/// One for the first piece, one for each star, and for each later piece one for each place in it
/// where the piece could start again.
fn upper_bound(wildcard: &Wildcard) -> usize {
    let restarts = |piece: &[u8]| piece.iter().filter(|&byte| Some(byte) == piece.first()).count();
    1 + wildcard.pieces[1..].iter().map(|piece| 1 + restarts(piece)).sum::<usize>()
}

fn tokens(wildcard: &Wildcard) -> impl Iterator<Item = Token> {
    wildcard.pieces.iter().enumerate().flat_map(|(index, piece)| {
        let characters = piece.utf8_chunks().flat_map(|chunk| chunk.valid().chars());
        std::iter::once(if index == 0 { Token::Start } else { Token::Star })
            .chain(characters.map(Token::Character))
    })
}
