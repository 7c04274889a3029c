//! IP addresses as Event Ruler spells them. `std` differs: it refuses `010` and takes dotted tails.

/// Four parts of one to three digits.
#[inline]
pub(crate) fn parse_v4(text: &[u8]) -> Option<u32> {
    let mut parts = text.split(|&byte| byte == b'.');
    let address = (0..4).try_fold(0, |address, _| {
        let part = number(parts.next()?, 10, 3).filter(|&part| part <= 255)?;
        Some(address << 8 | part)
    })?;
    parts.next().is_none().then_some(address)
}

/// Eight groups of one to four hex digits, where one `::` may stand for one or more zero groups.
pub(crate) fn parse_v6(text: &[u8]) -> Option<u128> {
    const LONGEST: usize = 39;
    if text.len() > LONGEST {
        return None;
    }
    let Some(gap) = text.windows(2).position(|pair| pair == b"::") else {
        return groups(text).and_then(|(address, count)| (count == 8).then_some(address));
    };
    let ((high, high_count), (low, low_count)) = (groups(&text[..gap])?, groups(&text[gap + 2..])?);
    (high_count + low_count < 8).then(|| high.unbounded_shl(16 * (8 - high_count)) | low)
}

fn groups(text: &[u8]) -> Option<(u128, u32)> {
    if text.is_empty() {
        return Some((0, 0));
    }
    text.split(|&byte| byte == b':').try_fold((0, 0), |(address, count), group| {
        Some((address << 16 | u128::from(number(group, 16, 4)?), count + 1))
    })
}

#[inline]
fn number(digits: &[u8], radix: u32, longest: usize) -> Option<u32> {
    if !(1..=longest).contains(&digits.len()) {
        return None;
    }
    digits.iter().try_fold(0, |sum, &digit| Some(sum * radix + char::from(digit).to_digit(radix)?))
}
