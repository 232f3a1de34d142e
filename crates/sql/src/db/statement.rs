//! Statements and their parameters.

use sqlx::AssertSqlSafe;

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Int(Option<i64>),
    Bytes(&'a [u8]),
}

pub(crate) fn int(number: impl TryInto<i64>) -> Value<'static> {
    Value::Int(Some(number.try_into().unwrap_or(i64::MAX)))
}

pub(crate) fn blob(bytes: &(impl AsRef<[u8]> + ?Sized)) -> Value<'_> {
    Value::Bytes(bytes.as_ref())
}

/// A value, with the name of its column.
pub(crate) type Column<'a> = (&'static str, Value<'a>);

/// Rows that a statement reads as the table `input`.
#[derive(Default)]
pub(crate) struct Input<'a> {
    pub(super) names: Vec<&'static str>,
    /// Row after row.
    pub(super) values: Vec<Value<'a>>,
}

impl<'a> Input<'a> {
    /// Adds a row. All rows have the same columns, in the same order.
    pub(crate) fn push(&mut self, row: impl IntoIterator<Item = Column<'a>>) {
        let is_first = self.is_empty();
        for (name, value) in row {
            if is_first {
                self.names.push(name);
            }
            self.values.push(value);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// A statement that inserts the rows. An `ON CONFLICT` clause may follow it.
    pub(crate) fn insert_into(&self, table: &str) -> String {
        // Without a WHERE, SQLite would take that ON for a join's.
        format!("INSERT INTO {table} ({}) SELECT * FROM input WHERE TRUE", self.names.join(", "))
    }

    /// A statement that finds rows of `table` by the first column, and sets the others.
    pub(crate) fn update(&self, table: &str) -> String {
        let mut pairs = self.names.iter().map(|name| format!("{name} = input.{name}"));
        let found = pairs.next().unwrap_or_default();
        let set: Vec<_> = pairs.collect();
        format!("UPDATE {table} SET {} FROM input WHERE {table}.{found}", set.join(", "))
    }

    pub(super) fn bytes(&self) -> usize {
        let size = |value: &Value| match value {
            Value::Int(_) => size_of::<i64>(),
            Value::Bytes(bytes) => bytes.len(),
        };
        self.values.iter().map(size).sum()
    }
}

impl<'a, R: IntoIterator<Item = Column<'a>>> FromIterator<R> for Input<'a> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut input = Self::default();
        for row in rows {
            input.push(row);
        }
        input
    }
}

#[derive(Clone, Copy)]
pub(super) enum Statement<'a> {
    /// Any number of statements, with no parameters.
    Script(&'a str),
    /// One statement, with the parameters `$1`, `$2` and so on.
    Single(&'a str, &'a [Value<'a>]),
    /// One statement that follows `WITH input AS (…)`.
    Bulk(&'a str, &'a Input<'a>),
}

pub(super) type Query<D> = sqlx::query::Query<'static, D, <D as sqlx::Database>::Arguments>;

/// `sql` is made only of this crate's own text and of numbers.
pub(super) fn query<D: sqlx::Database>(sql: &str, values: &[Value<'_>]) -> Query<D>
where
    for<'a> Option<i64>: sqlx::Encode<'a, D> + sqlx::Type<D>,
    for<'a> &'a [u8]: sqlx::Encode<'a, D> + sqlx::Type<D>,
{
    values.iter().fold(sqlx::query(AssertSqlSafe(sql)), |query, value| match *value {
        Value::Int(number) => query.bind(number),
        Value::Bytes(bytes) => query.bind(bytes),
    })
}
