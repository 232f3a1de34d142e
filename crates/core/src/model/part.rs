//! One piece of a message or artifact (§4.1.6).

use std::fmt;

use base64::engine::general_purpose::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet, display::Base64Display};
use bytes::Bytes;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use crate::Metadata;
use crate::protojson::{Field, Keys, OneOf};

/// Text, bytes, a URL or data, with what describes it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Part {
    /// What the part holds.
    pub content: Content,
    /// Free-form JSON.
    pub metadata: Metadata,
    /// A suggested file name. From a peer, it is untrusted.
    pub filename: Option<String>,
    /// The media type, such as `image/png`.
    pub media_type: Option<String>,
}

/// What a [`Part`] holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Content {
    /// Text.
    Text(String),
    /// A file's bytes.
    Raw(Bytes),
    /// A file's address. Nothing in this library fetches it.
    Url(String),
    /// Any JSON value.
    Data(Value),
}

impl Part {
    /// A text part.
    pub fn text(text: impl Into<String>) -> Self {
        Content::Text(text.into()).into()
    }

    /// A file, by its bytes.
    pub fn raw(bytes: impl Into<Bytes>) -> Self {
        Content::Raw(bytes.into()).into()
    }

    /// A file, by its address.
    pub fn url(url: impl Into<String>) -> Self {
        Content::Url(url.into()).into()
    }

    /// Structured data.
    pub fn data(data: impl Into<Value>) -> Self {
        Content::Data(data.into()).into()
    }

    /// Structured data, from any value that serde can write as JSON.
    pub fn json(data: &impl Serialize) -> Result<Self, serde_json::Error> {
        serde_json::to_value(data).map(Self::data)
    }

    /// Sets the file name.
    pub fn with_filename(mut self, filename: impl Into<String>) -> Self {
        self.filename = Some(filename.into());
        self
    }

    /// Sets the media type.
    pub fn with_media_type(mut self, media_type: impl Into<String>) -> Self {
        self.media_type = Some(media_type.into());
        self
    }

    /// The text, if this is a text part.
    pub fn as_text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    /// The bytes, if this is a raw part.
    pub fn as_raw(&self) -> Option<&Bytes> {
        if let Content::Raw(bytes) = &self.content { Some(bytes) } else { None }
    }

    /// The address, if this is a URL part.
    pub fn as_url(&self) -> Option<&str> {
        if let Content::Url(url) = &self.content { Some(url) } else { None }
    }

    /// The value, if this is a data part.
    pub fn as_data(&self) -> Option<&Value> {
        if let Content::Data(data) = &self.content { Some(data) } else { None }
    }
}

impl From<Content> for Part {
    fn from(content: Content) -> Self {
        Self { content, metadata: Metadata::new(), filename: None, media_type: None }
    }
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<Value> for Part {
    fn from(data: Value) -> Self {
        Self::data(data)
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let mut map = output.serialize_map(None)?;
        match &self.content {
            Content::Text(text) => map.serialize_entry("text", text)?,
            Content::Raw(bytes) => map.serialize_entry("raw", &Base64(bytes.clone()))?,
            Content::Url(url) => map.serialize_entry("url", url)?,
            Content::Data(data) => map.serialize_entry("data", data)?,
        }
        if !self.metadata.is_empty() {
            map.serialize_entry("metadata", &self.metadata)?;
        }
        if let Some(filename) = &self.filename {
            map.serialize_entry("filename", filename)?;
        }
        if let Some(media_type) = &self.media_type {
            map.serialize_entry("mediaType", media_type)?;
        }
        map.end()
    }
}

enum Key {
    Text,
    Raw,
    Url,
    Data,
    Metadata,
    Filename,
    MediaType,
}

const KEYS: Keys<Key> = Keys(|key| match key {
    "text" => Some(Key::Text),
    "raw" => Some(Key::Raw),
    "url" => Some(Key::Url),
    "data" => Some(Key::Data),
    "metadata" => Some(Key::Metadata),
    "filename" => Some(Key::Filename),
    "mediaType" | "media_type" => Some(Key::MediaType),
    _ => None,
});

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(object_visitor!(Part, |map| {
            let mut content = OneOf::new(&["text", "raw", "url", "data"]);
            let (mut metadata, mut filename, mut media_type) = (None, None, None);
            let mut null_data = false;
            while let Some(key) = map.next_key_seed(KEYS)? {
                match key {
                    Some(Key::Text) => {
                        content.offer(map.next_value::<Option<_>>()?.map(Content::Text))
                    }
                    Some(Key::Url) => {
                        content.offer(map.next_value::<Option<_>>()?.map(Content::Url))
                    }
                    Some(Key::Raw) => {
                        let raw = map.next_value::<Option<Base64>>()?;
                        content.offer(raw.map(|raw| Content::Raw(raw.0)));
                    }
                    Some(Key::Data) => {
                        let data = map.next_value::<Option<_>>()?;
                        null_data = data.is_none();
                        content.offer(data.map(Content::Data));
                    }
                    Some(Key::Metadata) => metadata = map.next_value()?,
                    Some(Key::Filename) => filename = map.next_value()?,
                    Some(Key::MediaType) => media_type = map.next_value()?,
                    None => _ = map.next_value::<de::IgnoredAny>()?,
                }
            }
            // Null is a value of `data`, but only where nothing else is the content.
            if null_data && content.is_empty() {
                content.offer(Some(Content::Data(Value::Null)));
            }
            Ok(Part {
                content: content.finish()?,
                metadata: metadata.unwrap_or_default(),
                filename: filename.and_then(<Option<String>>::from_wire),
                media_type: media_type.and_then(<Option<String>>::from_wire),
            })
        }))
    }
}

/// Bytes in JSON: written in standard base64, read in either alphabet, padded or not.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Base64(pub(crate) Bytes);

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(&Base64Display::new(&self.0, &STANDARD))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_str(Base64::default())
    }
}

impl de::Visitor<'_> for Base64 {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a base64 string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        let url_safe = text.contains('-') || text.contains('_');
        let letters = if url_safe { &alphabet::URL_SAFE } else { &alphabet::STANDARD };
        let config =
            GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
        match GeneralPurpose::new(letters, config).decode(text) {
            Ok(bytes) => Ok(Self(bytes.into())),
            Err(error) => Err(E::custom(format_args!("not base64: {error}"))),
        }
    }
}
