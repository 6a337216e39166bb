//! A graph database in small: one thread adds people and friendships, while others answer queries on snapshots.

use std::sync::Mutex;

use maskmul::algebra::{Pair, Plus};
use maskmul::{Engine, Matrix, Result};

const PEOPLE: u64 = 10_000;
const NEWCOMERS: u64 = 1_000;

/// The three strangers with whom a person has the most friends in common, and how many those are.
fn suggestions(friends: &Matrix<bool>, person: u64, engine: &Engine) -> Result<Vec<(u64, i64)>> {
    let mut known = friends.row(person).eval(engine)?;
    let in_common = known.vxm(friends, (Plus, Pair));
    known.set(person, true)?;
    Ok(in_common.mask(!known.structure()).largest(3).eval(engine)?.iter()?.collect())
}

/// Each newcomer befriends three people, and one old friendship ends.
fn write(published: &Mutex<Matrix<bool>>) -> Result<()> {
    let mut friends = published.lock().unwrap().clone();
    for newcomer in PEOPLE..PEOPLE + NEWCOMERS {
        friends.resize((newcomer + 1, newcomer + 1))?;
        let host = newcomer - PEOPLE;
        for friend in [host, host + 2, host + 4] {
            friends.set(newcomer, friend, true)?;
            friends.set(friend, newcomer, true)?;
        }
        friends.remove(host, host + 100)?;
        friends.remove(host + 100, host)?;
        // A clone copies nothing and never changes, so readers see all of these edits or none.
        *published.lock().unwrap() = friends.clone();
    }
    Ok(())
}

/// Returns how many suggestions it made.
fn read(published: &Mutex<Matrix<bool>>, engine: &Engine) -> Result<usize> {
    let mut count = 0;
    for person in 0..NEWCOMERS {
        let snapshot = published.lock().unwrap().clone();
        count += suggestions(&snapshot, person, engine)?.len();
    }
    Ok(count)
}

fn main() -> Result<()> {
    let engine = Engine::new()?;
    let pairs = (0..PEOPLE).flat_map(|person| [1, 10, 100].map(|step| (person, (person + step) % PEOPLE)));
    let friends = Matrix::from_triples((PEOPLE, PEOPLE), pairs.flat_map(|(a, b)| [(a, b, true), (b, a, true)]))?;
    let published = Mutex::new(friends);

    std::thread::scope(|scope| {
        let readers = [(); 2].map(|()| scope.spawn(|| read(&published, &engine)));
        write(&published)?;
        for reader in readers {
            println!("a reader made {} suggestions", reader.join().unwrap()?);
        }
        Result::<()>::Ok(())
    })?;

    let friends = published.into_inner().unwrap();
    let for_newcomer = suggestions(&friends, PEOPLE, &engine)?;
    println!("the first newcomer may know (person, friends in common): {for_newcomer:?}");
    assert_eq!(for_newcomer, [(1, 2), (3, 2), (PEOPLE + 2, 2)]);
    Ok(())
}
