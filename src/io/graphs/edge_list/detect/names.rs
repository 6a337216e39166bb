//! What the name of a column says about it. Letter case and punctuation do not count.

/// Names for the two ends of an edge, with the surest first. The first [`SURE_ENDS`] are unlikely to be labels.
const ENDS: [(&str, &str); 14] = [
    ("source", "target"),
    ("src", "dst"),
    ("from", "to"),
    ("row", "column"),
    ("origin", "destination"),
    ("src", "dest"),
    ("src", "tgt"),
    ("row", "col"),
    ("node1", "node2"),
    ("id1", "id2"),
    ("u", "v"),
    ("sender", "recipient"),
    ("sender", "receiver"),
    ("caller", "callee"),
];
const SURE_ENDS: usize = 8;
/// These name times as often as vertices, so they count last.
const START_AND_END: (&str, &str) = ("start", "end");

const WEIGHTS: &str = "w value length distance dist cost rating score count amount duration traveltime";
const TIMES: &str = "t ts unixts day month week hour epoch when start end created createdat";
/// Columns of numbers that say which edge it is, or of what kind.
const KEYS: &str = "id key index type label";
const USERS: &str = "user customer reviewer";
const ITEMS: &str = "item movie product book isbn song track artist business";
const OTHER_VERTICES: &str = "node vertex name person friend actor author paper gene protein city left right parent \
                              child follower followee head tail component";

fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// A plain name without a closing `id`, `node` or `vertex`.
fn stem(name: &str) -> String {
    let mut stem = plain(name);
    for ending in ["id", "node", "vertex"] {
        if stem.len() > ending.len() && stem.ends_with(ending) {
            stem.truncate(stem.len() - ending.len());
        }
    }
    stem
}

fn is_among(words: &str, name: &str) -> bool {
    words.split(' ').any(|word| word == name)
}

/// The columns of the source and the target, if they are named as such.
pub(super) fn ends(header: &[String]) -> Option<(usize, usize)> {
    let stems: Vec<String> = header.iter().map(|name| stem(name)).collect();
    let find = |wanted: &str| stems.iter().position(|stem| stem == wanted);
    let find_pair = |&(source, target): &(&str, &str)| find(source).zip(find(target));
    // A source's name may go with another pair's target.
    let mixed = || ENDS.iter().find_map(|ends| find(ends.0)).zip(ENDS.iter().find_map(|ends| find(ends.1)));
    // Both may have the same word after them, as `from_station` and `to_station` do.
    let prefixes = || ENDS[..SURE_ENDS].iter().chain([&START_AND_END]);
    let qualified = |source: usize| {
        let word = prefixes().find_map(|ends| stems[source].strip_prefix(ends.0))?;
        let target = prefixes().find_map(|ends| find(&format!("{}{word}", ends.1)))?;
        (!word.is_empty() && !is_time(word)).then_some((source, target))
    };
    let named = ENDS.iter().find_map(find_pair).or_else(mixed);
    named.or_else(|| (0..stems.len()).find_map(qualified)).or_else(|| find_pair(&START_AND_END))
}

/// Whether the words of a comment are the names of the columns, and not prose such as "edges from to".
pub(super) fn is_commented_header(words: &[String]) -> bool {
    let Some((source, target)) = ends(words) else { return false };
    let mut others = (0..source.max(target)).filter(|&column| column != source.min(target));
    others.all(|column| is_not_a_vertex(&words[column]) || is_key(&words[column]))
}

/// Whether a column is named for something other than vertices.
pub(super) fn is_not_a_vertex(name: &str) -> bool {
    is_index(name) || is_time(name) || is_weight_synonym(name)
}

/// Whether a row has a name for the source that no vertex is likely to have, and one for the target.
pub(super) fn are_surely_names(row: &[String]) -> bool {
    ends(row).is_some_and(|(source, _)| ENDS[..SURE_ENDS].iter().any(|ends| ends.0 == stem(&row[source])))
}

/// Whether a name is one that people give a column of vertices, such as `user` or `gene_b`.
pub(super) fn is_for_vertices(name: &str) -> bool {
    let stem = stem(name);
    let unnumbered = stem.strip_suffix(['1', '2', 'a', 'b']).unwrap_or(&stem);
    [USERS, ITEMS, OTHER_VERTICES].iter().any(|words| is_among(words, &stem) || is_among(words, unnumbered))
}

/// Whether two columns are named for users and for what they rate or buy.
pub(super) fn are_two_kinds(first: &str, second: &str) -> bool {
    let are = |users: &str, items: &str| is_among(USERS, &stem(users)) && is_among(ITEMS, &stem(items));
    are(first, second) || are(second, first)
}

pub(super) fn is_weight(name: &str) -> bool {
    matches!(plain(name).as_str(), "weight" | "weights")
}

pub(super) fn is_weight_synonym(name: &str) -> bool {
    is_among(WEIGHTS, &plain(name)) || plain(name).contains("weight")
}

pub(super) fn is_time(name: &str) -> bool {
    let name = plain(name);
    let is_at_an_end = |word: &str| name.starts_with(word) || name.ends_with(word);
    (is_among(TIMES, &name) || ["time", "timestamp", "date", "year"].into_iter().any(is_at_an_end))
        && !["times", "candidate"].contains(&name.as_str())
        && !name.contains("travel")
}

/// Whether a column is named for numbers that identify something: an edge, its kind or a vertex.
pub(super) fn is_key(name: &str) -> bool {
    let stem = stem(name);
    let has_id_ending = plain(name) != stem;
    has_id_ending || is_among(KEYS, &stem) || ENDS.iter().any(|ends| ends.0 == stem || ends.1 == stem)
}

/// Whether a name is that of a column which numbers the rows, as pandas, R and databases write it.
pub(super) fn is_index(name: &str) -> bool {
    name.is_empty() || name.starts_with("Unnamed") || is_among("index edge", &stem(name))
}
