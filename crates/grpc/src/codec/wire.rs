//! How a protobuf value and its model become each other, by moving and never by copying.

use std::collections::BTreeMap;

use a2akit_core::{Error, ErrorKind, Role, TaskState};

/// A protobuf type that carries the model type `M`.
pub(super) trait Wire<M>: Sized {
    fn from_model(model: M) -> Self;
    fn into_model(self) -> Result<M, Fault>;
}

/// A value that the model cannot hold. Its JSON path is built only as the failure unwinds.
pub(super) struct Fault {
    path: String,
    problem: String,
}

impl Fault {
    pub(super) fn new(problem: impl Into<String>) -> Self {
        Self { path: String::new(), problem: problem.into() }
    }

    /// Places the fault under a field, given by its protobuf name.
    pub(super) fn in_field(self, name: &str) -> Self {
        let mut words = name.split('_');
        let mut camel = words.next().unwrap_or_default().to_owned();
        for word in words {
            camel.extend([&word[..1].to_ascii_uppercase(), &word[1..]]);
        }
        self.in_key(&camel)
    }

    pub(super) fn in_key(self, key: &str) -> Self {
        Self { path: format!(".{key:.64}{}", self.path), ..self }
    }

    fn in_item(self, index: usize) -> Self {
        Self { path: format!("[{index}]{}", self.path), ..self }
    }
}

impl From<Fault> for Error {
    fn from(Fault { path, problem }: Fault) -> Self {
        match path.strip_prefix('.') {
            Some(path) => Self::invalid(path, problem),
            None => Self::new(ErrorKind::InvalidParams, problem),
        }
    }
}

/// Reads one field of a message.
pub(super) fn field<M>(name: &str, value: impl Wire<M>) -> Result<M, Fault> {
    value.into_model().map_err(|fault| fault.in_field(name))
}

/// The member of a `oneof` that is set.
pub(super) fn one_of<T>(member: Option<T>, names: &str) -> Result<T, Fault> {
    member.ok_or_else(|| Fault::new(format!("needs exactly one of {names}, and has 0")))
}

/// Pairs messages with models, field by field. `A as B` and `a = b` give the model's other name.
///
/// `pb` and `model` are the two modules in scope. A protobuf field left out does not compile.
macro_rules! messages {
    ($($name:ident $(as $model:ident)? { $($field:ident $(= $member:ident)?),* $(,)? })*) => {$(
        messages!(@pair $name, [$($model)? $name], $($field [$($member)? $field])*);
    )*};
    // The first name in each pair of brackets is the model's.
    (@pair $name:ident, [$model:ident $($_m:ident)?], $($field:ident [$member:ident $($_f:ident)?])*) => {
        impl Wire<model::$model> for pb::$name {
            fn from_model(model: model::$model) -> Self {
                Self { $($field: Wire::from_model(model.$member),)* }
            }

            fn into_model(self) -> Result<model::$model, Fault> {
                let mut model = model::$model::default();
                $(model.$member = field(stringify!($member), self.$field)?;)*
                Ok(model)
            }
        }
        always_present!($name, $model);
    };
}

/// An absent message reads as an empty one, as in JSON. Validation is the service's.
macro_rules! always_present {
    ($name:ident, $model:ident) => {
        impl Wire<model::$model> for Option<pb::$name> {
            fn from_model(model: model::$model) -> Self {
                Some(Wire::from_model(model))
            }

            fn into_model(self) -> Result<model::$model, Fault> {
                self.unwrap_or_default().into_model()
            }
        }
    };
}

/// Pairs messages that hold only a `oneof` with enums: `protobuf member = model variant "JSON"`.
macro_rules! oneofs {
    ($($name:ident . $field:ident: $members:ty as $model:ident {
        $($member:ident = $variant:ident $json:literal,)*
    })*) => {$(
        impl Wire<model::$model> for pb::$name {
            fn from_model(model: model::$model) -> Self {
                type Members = $members;
                let $field = match model {
                    $(model::$model::$variant(it) => Some(Members::$member(Wire::from_model(it))),)*
                    #[allow(unreachable_patterns, reason = "only some of the enums can grow")]
                    _ => None,
                };
                Self { $field }
            }

            fn into_model(self) -> Result<model::$model, Fault> {
                type Members = $members;
                let names = concat!($(", ", $json),*).trim_start_matches(", ");
                match one_of(self.$field, names)? {
                    $(Members::$member(it) => field($json, it).map(model::$model::$variant),)*
                }
            }
        }
    )*};
}

macro_rules! unchanged {
    ($($scalar:ty),*) => {$(
        impl Wire<Self> for $scalar {
            fn from_model(model: Self) -> Self {
                model
            }

            fn into_model(self) -> Result<Self, Fault> {
                Ok(self)
            }
        }
    )*};
}

unchanged!(bool, i32, String);

/// Both versions give these enums the same numbers.
macro_rules! enums {
    ($($name:ident),*) => {$(
        impl Wire<$name> for i32 {
            fn from_model(model: $name) -> Self {
                model as Self
            }

            fn into_model(self) -> Result<$name, Fault> {
                let unknown = || Fault::new(format!("{self} is not a {}", stringify!($name)));
                $name::from_number(self).ok_or_else(unknown)
            }
        }
    )*};
}

enums!(Role, TaskState);

impl Wire<Option<String>> for String {
    fn from_model(model: Option<String>) -> Self {
        model.unwrap_or_default()
    }

    fn into_model(self) -> Result<Option<String>, Fault> {
        Ok((!self.is_empty()).then_some(self))
    }
}

impl<M, P: Wire<M>> Wire<Option<M>> for Option<P> {
    fn from_model(model: Option<M>) -> Self {
        model.map(P::from_model)
    }

    fn into_model(self) -> Result<Option<M>, Fault> {
        self.map(P::into_model).transpose()
    }
}

impl<M, P: Wire<M>> Wire<Vec<M>> for Vec<P> {
    fn from_model(model: Vec<M>) -> Self {
        model.into_iter().map(P::from_model).collect()
    }

    fn into_model(self) -> Result<Vec<M>, Fault> {
        let items = self.into_iter().enumerate();
        items.map(|(index, item)| item.into_model().map_err(|fault| fault.in_item(index))).collect()
    }
}

impl<M, P: Wire<M>> Wire<BTreeMap<String, M>> for BTreeMap<String, P> {
    fn from_model(model: BTreeMap<String, M>) -> Self {
        model.into_iter().map(|(key, value)| (key, P::from_model(value))).collect()
    }

    fn into_model(self) -> Result<BTreeMap<String, M>, Fault> {
        self.into_iter().map(entry).collect()
    }
}

/// Reads one entry of a map.
pub(super) fn entry<M>((key, value): (String, impl Wire<M>)) -> Result<(String, M), Fault> {
    let value = value.into_model().map_err(|fault| fault.in_key(&key))?;
    Ok((key, value))
}
