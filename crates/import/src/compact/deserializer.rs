//! Lets serde's derived types read from a [`Cursor`].

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::compact::cursor::{Attempt, Cursor, GaveUp, Scalar};

/// A value's JSON. serde_json's `RawValue` would pass over it a second time.
#[derive(serde::Deserialize)]
pub struct Verbatim<'a>(pub &'a str);

#[inline(always)]
fn visit_string<'a, V: Visitor<'a>>(cursor: &mut Cursor<'a>, visitor: V) -> Attempt<V::Value> {
    match cursor.string()? {
        Scalar::Plain(text) => visitor.visit_borrowed_str(text),
        Scalar::Json(json) => visitor.visit_string(serde_json::from_str(json).map_err(|_| GaveUp)?),
    }
}

fn visit_number<'a, V: Visitor<'a>>(cursor: &mut Cursor<'a>, visitor: V) -> Attempt<V::Value> {
    match cursor.number() {
        Scalar::Plain(number) => visitor.visit_u64(number),
        Scalar::Json(json) => {
            let number: serde_json::Number = serde_json::from_str(json).map_err(|_| GaveUp)?;
            number.deserialize_any(visitor).map_err(|_| GaveUp)
        }
    }
}

#[inline(always)]
fn visit_object<'a, V: Visitor<'a>>(cursor: &mut Cursor<'a>, visitor: V) -> Attempt<V::Value> {
    cursor.enter("{")?;
    let object = visitor.visit_map(Items { cursor, is_first: true })?;
    cursor.leave("}")?;
    Ok(object)
}

impl<'a> Deserializer<'a> for &mut Cursor<'a> {
    type Error = GaveUp;

    /// Tells a type that it can ask for [`Verbatim`].
    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Attempt<V::Value> {
        match self.peek() {
            Some(b'"') => visit_string(self, visitor),
            Some(b'{') => visit_object(self, visitor),
            Some(b'[') => {
                self.enter("[")?;
                let array = visitor.visit_seq(Items { cursor: self, is_first: true })?;
                self.leave("]")?;
                Ok(array)
            }
            _ if self.eat("null") => visitor.visit_unit(),
            _ if self.eat("true") => visitor.visit_bool(true),
            _ if self.eat("false") => visitor.visit_bool(false),
            _ => visit_number(self, visitor),
        }
    }

    #[inline(always)]
    fn deserialize_identifier<V: Visitor<'a>>(self, visitor: V) -> Attempt<V::Value> {
        visit_string(self, visitor)
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Attempt<V::Value> {
        visit_string(self, visitor)
    }

    #[inline(always)]
    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Attempt<V::Value> {
        visit_number(self, visitor)
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Attempt<V::Value> {
        visit_object(self, visitor)
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Attempt<V::Value> {
        if self.eat("null") { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'a>>(self, name: &str, visitor: V) -> Attempt<V::Value> {
        match name {
            "Verbatim" => visitor.visit_newtype_struct(BorrowedStrDeserializer::new(self.raw()?)),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    #[inline(always)]
    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Attempt<V::Value> {
        self.skip()?;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 char string bytes byte_buf unit unit_struct seq tuple tuple_struct map enum
    }
}

/// Of an object or an array.
struct Items<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
    is_first: bool,
}

impl Items<'_, '_> {
    #[inline(always)]
    fn has_next(&mut self) -> bool {
        if std::mem::take(&mut self.is_first) {
            !matches!(self.cursor.peek(), Some(b'}' | b']'))
        } else {
            self.cursor.eat(",")
        }
    }
}

impl<'a> SeqAccess<'a> for Items<'_, 'a> {
    type Error = GaveUp;

    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Attempt<Option<T::Value>> {
        if !self.has_next() {
            return Ok(None);
        }
        seed.deserialize(&mut *self.cursor).map(Some)
    }
}

impl<'a> MapAccess<'a> for Items<'_, 'a> {
    type Error = GaveUp;

    #[inline(always)]
    fn next_key_seed<K: DeserializeSeed<'a>>(&mut self, seed: K) -> Attempt<Option<K::Value>> {
        if !self.has_next() {
            return Ok(None);
        }
        if self.cursor.peek() != Some(b'"') {
            return Err(GaveUp);
        }
        let key = seed.deserialize(&mut *self.cursor)?;
        self.cursor.expect(":")?;
        Ok(Some(key))
    }

    #[inline(always)]
    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Attempt<V::Value> {
        seed.deserialize(&mut *self.cursor)
    }
}
