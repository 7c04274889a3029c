//! Values on and around the edges of what a condition accepts.

use crate::Condition;
use crate::condition::{Anchor, Atom, Decimal, Domain, Interval, Leaf, Test};

/// What fills a free run of text. The second is unlikely to be in any pattern.
const FILLS: [&str; 3] = ["x", "~", ""];

/// A leaf that owns its text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Example {
    /// A string's content.
    String(String),
    /// The JSON text of a number, a boolean or null.
    Bare(String),
}

impl Example {
    /// The leaf that an event with this value has.
    pub fn leaf(&self) -> Leaf<'_> {
        match self {
            Self::String(content) => Leaf::string(content.as_bytes()),
            Self::Bare(json) => Leaf::bare(json.as_bytes()),
        }
    }

    pub(crate) fn string(content: &[u8]) -> Self {
        Self::String(String::from_utf8_lossy(content).into())
    }
}

impl Condition {
    /// Values that tell it from similar conditions. It accepts some, and refuses others.
    pub fn examples(&self) -> impl Iterator<Item = Example> {
        let plain = ["0", "null"].into_iter().map(|json| Example::Bare(json.into()));
        let strings = FILLS.into_iter().map(|fill| Example::String(fill.into()));
        examples(&self.test).chain(strings).chain(plain)
    }
}

fn examples(test: &Test) -> impl Iterator<Item = Example> {
    Atom::of(test).flat_map(|atom| match atom {
        Atom::Literal(literal) => vec![literal.example()],
        Atom::Test(test) => around(test),
    })
}

fn around(test: &Test) -> Vec<Example> {
    let filled = |anchor: Anchor, text: &[u8]| {
        FILLS.map(|fill| Example::string(&anchor.surround(text, fill.as_bytes())))
    };
    match test {
        Test::Affix(anchor, affix) => filled(*anchor, affix).into(),
        Test::Wildcard(wildcard) => {
            FILLS.map(|fill| Example::string(&wildcard.pieces.join(fill.as_bytes()))).into()
        }
        Test::IgnoreCase(test) => {
            let (lower, upper) = (test.operand.to_lowercase(), test.operand.to_uppercase());
            let mixed = test.operand.char_indices().map(|(at, letter)| match at % 2 {
                0 => letter.to_ascii_lowercase(),
                _ => letter.to_ascii_uppercase(),
            });
            let spellings = [test.operand.to_string(), lower, upper, mixed.collect()];
            spellings.iter().flat_map(|text| filled(test.anchor, text.as_bytes())).collect()
        }
        Test::Expression(expression) => {
            let text = expression.example();
            let anchors = [Anchor::Start, Anchor::End].into_iter();
            anchors.flat_map(|anchor| filled(anchor, text.as_bytes()).into_iter().rev()).collect()
        }
        Test::Within(interval) if interval.domain == Domain::Number => numbers(interval),
        Test::Within(Interval { domain, low, high }) => {
            let points = [*low, *high, low.saturating_sub(1), high.saturating_add(1)];
            points.map(|point| Example::String(domain.address(point).to_string())).into()
        }
        Test::Not(excluded) => examples(excluded).collect(),
        Test::All(tests) => {
            [joined(tests)].into_iter().chain(tests.iter().flat_map(examples)).collect()
        }
        Test::Always | Test::OneOf(_) | Test::Either(_) => Vec::new(),
    }
}

/// A string with the text that each of `tests` wants, prefixes first and suffixes last.
fn joined(tests: &[Test]) -> Example {
    let mut parts: [String; 3] = Default::default();
    for test in tests {
        let place = match test {
            Test::Affix(Anchor::Start, _) => 0,
            Test::Affix(..) => 2,
            Test::Wildcard(_) | Test::Expression(_) | Test::IgnoreCase(_) => 1,
            _ => continue,
        };
        if let Some(Example::String(text)) = around(test).first() {
            parts[place].push_str(text);
        }
    }
    Example::String(parts.concat())
}

/// The bounds, and numbers ever nearer to them on both sides.
fn numbers(interval: &Interval) -> Vec<Example> {
    let bounds = interval.bounds().into_iter().flatten();
    let value = |(bound, _): (Decimal, bool)| bound.to_string().parse().ok();
    let bounds: Vec<f64> = bounds.filter_map(value).collect();
    let whole = bounds.iter().flat_map(|bound| [*bound, bound + 1.0, bound - 1.0]);
    let middle = bounds.array_windows().map(|[low, high]| low.midpoint(*high));
    let near = bounds.iter().flat_map(|b| [b + 0.5, b - 0.5, b.next_up(), b.next_down()]);
    let numbers = whole.chain(middle).chain(near).filter(|number| number.is_finite());
    numbers
        .map(|number| Example::Bare(format!("{number:?}").trim_end_matches(".0").into()))
        .collect()
}
