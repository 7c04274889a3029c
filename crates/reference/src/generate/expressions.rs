//! Regular expressions drawn around a string, so that they are found in it or nearly are.

use fastrand::Rng;

use super::{one_in, pick, pick_word};

pub(super) fn around(rng: &mut Rng, text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let flags = *pick(rng, &["", "", "", "", "(?i)", "(?i)", "(?s)", "(?m)"]);
    let branches = *pick(rng, &[1, 1, 1, 2, 3]);
    let branches: Vec<String> = (0..branches).map(|_| branch(rng, &chars)).collect();
    format!("{flags}{}", branches.join("|"))
}

fn branch(rng: &mut Rng, chars: &[char]) -> String {
    let start = if rng.bool() { 0 } else { rng.usize(..=chars.len()) };
    let end = if rng.bool() { chars.len() } else { rng.usize(start..=chars.len()) };
    let (mut rest, mut body) = (&chars[start..end.min(start + 24)], String::new());
    while !rest.is_empty() {
        let (run, after) = rest.split_at(rng.usize(1..=rest.len().min(5)));
        body += &part(rng, &String::from_iter(run));
        rest = after;
    }
    let (before, after) = (*pick(rng, &["", "", "^"]), *pick(rng, &["", "", "$"]));
    format!("{before}{body}{after}")
}

/// Mostly the run itself.
fn part(rng: &mut Rng, run: &str) -> String {
    let literal = regex::escape(run);
    if !one_in(rng, 3) {
        return literal;
    }
    let forms = r"(@) (?:@)+ (?:@)* (?:@)? (?:@){1,2} (@){2} (?:@|a) (?i:@) [@]+ [^a]+ .* .+ . @\b \B@ (^@) (@$) [a-z]*@";
    pick_word(rng, forms).replace('@', &literal)
}
