//! A card's JSON as it was written, even where it is not fit to be read as a card.

use crate::call::Options;
use crate::call::failure::Failure;
use crate::call::target::{self, Reference};

pub(super) async fn read(options: &Options) -> anyhow::Result<String> {
    let url = match options.target.reference()? {
        Reference::File(path) => return Ok(target::read_card_text(&path)?),
        Reference::Runtime(_) => {
            let refusal = Failure::usage("a runtime's card cannot be checked in place");
            return Err(refusal
                .hint("save it with `a2akit card get -o json`, and check the file")
                .into());
        }
        Reference::Url(url) => url,
    };
    let fetched = options.target.builder(options.timeout)?.card_json(&url).await;
    let json = fetched.map_err(target::of_discovery)?;
    Ok(String::from_utf8(json.into())
        .map_err(|_| Failure::card_invalid("the card is not UTF-8"))?)
}
