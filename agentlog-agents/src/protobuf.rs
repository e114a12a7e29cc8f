//! Takes the attributes out of binary OTLP logs, which a user's own exporter may be set to send.

use serde_json::Value;

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// One object for each log record. The numbers are those of `logs.proto` and `common.proto`.
pub fn log_attributes(request: &[u8]) -> Option<Vec<Value>> {
    let resources = children(&[request], 1).filter(|found| !found.is_empty())?;
    let records = children(&children(&resources, 2)?, 2)?;
    let attributes =
        |record| Some(children(&[record], 6)?.into_iter().filter_map(attribute).collect());
    records.into_iter().map(attributes).collect()
}

fn attribute(pair: &[u8]) -> Option<(String, Value)> {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let value = match fields(children(&[pair], 2)?.pop()?)?.pop()? {
        (1, Field::Bytes(string)) => text(string).into(),
        (2, Field::Number(flag)) => (flag != 0).into(),
        (3, Field::Number(integer)) => integer.into(),
        _ => return None,
    };
    Some((text(children(&[pair], 1)?.pop()?), value))
}

fn children<'a>(messages: &[&'a [u8]], wanted: u64) -> Option<Vec<&'a [u8]>> {
    let mut found = Vec::new();
    for message in messages {
        found.extend(fields(message)?.into_iter().filter_map(|field| match field {
            (number, Field::Bytes(bytes)) if number == wanted => Some(bytes),
            _ => None,
        }));
    }
    Some(found)
}

fn fields(mut rest: &[u8]) -> Option<Vec<(u64, Field<'_>)>> {
    const MAX_FIELDS: usize = 1 << 16;
    let mut fields = Vec::new();
    while !rest.is_empty() && fields.len() < MAX_FIELDS {
        let tag = varint(&mut rest)?;
        let length = match tag & 7 {
            0 => {
                fields.push((tag >> 3, Field::Number(varint(&mut rest)?)));
                continue;
            }
            1 => 8,
            2 => usize::try_from(varint(&mut rest)?).ok()?,
            5 => 4,
            _ => return None,
        };
        fields.push((tag >> 3, Field::Bytes(rest.split_off(..length)?)));
    }
    rest.is_empty().then_some(fields)
}

fn varint(rest: &mut &[u8]) -> Option<u64> {
    let length = rest.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    let groups = rest.split_off(..length)?.iter().rev();
    Some(groups.fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_attributes_and_refuses_every_cut() {
        let wrap = |number: u8, body: &[u8]| [&[number << 3 | 2, body.len() as u8], body].concat();
        let pair =
            |key: &str, value: &[u8]| wrap(6, &[wrap(1, key.as_bytes()), wrap(2, value)].concat());
        let record = [pair("a", &wrap(1, b"x")), pair("n", &[3 << 3, 0xac, 0x02])].concat();
        let request = wrap(1, &wrap(2, &wrap(2, &record)));
        assert_eq!(log_attributes(&request).unwrap(), [serde_json::json!({"a": "x", "n": 300})]);
        assert!((0..request.len()).all(|end| log_attributes(&request[..end]).is_none()));
    }
}
