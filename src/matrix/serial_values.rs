//! A matrix's values as serde stores them.
//!
//! JSON has no number for infinity or NaN. So in a format that people read, those are the strings `"inf"`, `"-inf"` and
//! `"nan"`. A binary format has the bits of every float, and a record is stored as its own implementation says.

use std::fmt;

use bytemuck::{NoUninit, Pod};
use serde::de::{self, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::algebra::{Element, Numeric, Type};

pub(super) struct StoredValues<T>(pub(super) Vec<T>);

/// A float in a format that people read. A complex value is a pair of them.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(transparent)]
struct Spelled<F>(F);

impl<T: Element + Serialize> Serialize for StoredValues<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        fn serialize_as<Form: Pod + Serialize, S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
            bytemuck::cast_slice::<u8, Form>(bytes).serialize(serializer)
        }
        let bytes = bytemuck::cast_slice(&self.0);
        match T::TYPE {
            _ if !serializer.is_human_readable() => self.0.serialize(serializer),
            Type::F32 => serialize_as::<Spelled<f32>, S>(bytes, serializer),
            Type::F64 => serialize_as::<Spelled<f64>, S>(bytes, serializer),
            Type::C32 => serialize_as::<[Spelled<f32>; 2], S>(bytes, serializer),
            Type::C64 => serialize_as::<[Spelled<f64>; 2], S>(bytes, serializer),
            _ => self.0.serialize(serializer),
        }
    }
}

impl<'de, T: Element + Deserialize<'de>> Deserialize<'de> for StoredValues<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        fn values_of<Form: NoUninit, T: Element>(forms: Vec<Form>) -> Vec<T> {
            T::slice_from_pod(bytemuck::cast_slice(&forms)).to_vec()
        }
        let values = match T::TYPE {
            _ if !deserializer.is_human_readable() => Vec::deserialize(deserializer)?,
            Type::F32 => values_of::<Spelled<f32>, T>(Vec::deserialize(deserializer)?),
            Type::F64 => values_of::<Spelled<f64>, T>(Vec::deserialize(deserializer)?),
            Type::C32 => values_of::<[Spelled<f32>; 2], T>(Vec::deserialize(deserializer)?),
            Type::C64 => values_of::<[Spelled<f64>; 2], T>(Vec::deserialize(deserializer)?),
            _ => Vec::deserialize(deserializer)?,
        };
        Ok(Self(values))
    }
}

impl<F: Numeric + Serialize> Serialize for Spelled<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value: f64 = self.0.cast();
        if value.is_finite() {
            self.0.serialize(serializer)
        } else {
            serializer.serialize_str(&value.to_string().to_lowercase())
        }
    }
}

impl<'de, F: Numeric> Deserialize<'de> for Spelled<F> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(deserializer.deserialize_any(FloatVisitor)?.cast()))
    }
}

struct FloatVisitor;

impl<'de> Visitor<'de> for FloatVisitor {
    type Value = f64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a number, "inf", "-inf" or "nan""#)
    }

    fn visit_f64<E>(self, value: f64) -> Result<f64, E> {
        Ok(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<f64, E> {
        Ok(value as f64)
    }

    fn visit_u64<E>(self, value: u64) -> Result<f64, E> {
        Ok(value as f64)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<f64, E> {
        text.parse().map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }

    /// When a program turns on serde_json's `arbitrary_precision`, a number arrives as a map with its digits.
    fn visit_map<Map: MapAccess<'de>>(self, mut map: Map) -> Result<f64, Map::Error> {
        match map.next_entry::<String, String>()? {
            Some((_, digits)) => self.visit_str(&digits),
            None => Err(de::Error::invalid_type(Unexpected::Map, &self)),
        }
    }
}
