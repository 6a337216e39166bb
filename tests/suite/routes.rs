//! Trees of shortest paths and routes, against Bellman and Ford's method.

use maskmul::algebra::{Min, Plus};
use maskmul::graph::{Direction, Graph, Vertex};
use maskmul::{Backend, Engine, Error, Matrix, Result, Vector};

use crate::support::{Random, cpus, gpu, is_emulated, random_edges, with_burble};

/// The best way to a vertex. Ways compare by distance, then by edges, and then by parent.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Way {
    distance: f64,
    edges: u64,
    parent: u64,
}

fn best_ways(graph: &Graph, source: u64) -> Result<Vec<Option<Way>>> {
    let mut ways = vec![None; graph.vertices() as usize];
    ways[source as usize] = Some(Way { distance: 0.0, edges: 0, parent: source });
    let edges = graph.adjacency().to_triples()?;
    loop {
        let before = ways.clone();
        for &(from, to, weight) in &edges {
            let Some(way) = ways[from as usize] else { continue };
            let longer = Way { distance: way.distance + weight, edges: way.edges + 1, parent: from };
            if ways[to as usize].is_none_or(|best| longer < best) {
                ways[to as usize] = Some(longer);
            }
        }
        if ways == before {
            return Ok(ways);
        }
    }
}

fn check(graph: &Graph, targets: u64, engine: &Engine) -> Result<()> {
    let source = graph.adjacency().to_triples()?[0].0;
    let ways = best_ways(graph, source)?;
    let reached = (0..).zip(&ways).filter_map(|(vertex, way)| Some((vertex, (*way)?)));
    let want = reached.map(|(vertex, way)| (Vertex::Id(vertex), way.distance, Vertex::Id(way.parent)));
    assert!(graph.shortest_path_tree(source, engine)?.iter()?.eq(want), "{graph:?} on {engine:?}");

    let searched = [graph.clone(), graph.clone().with_both_directions(engine)?];
    for (target, graph) in Random(targets).spread(targets, 0..graph.vertices()).into_iter().zip(searched.iter().cycle())
    {
        let mut want = Vec::new();
        let mut vertex = target;
        while let Some(way) = ways[vertex as usize] {
            want.insert(0, (Vertex::Id(vertex), way.distance));
            if vertex == source {
                break;
            }
            vertex = way.parent;
        }
        let route = graph.shortest_route(source, target, engine)?;
        assert_eq!(Vec::from_iter(route.iter().flat_map(|route| route.iter())), want, "{graph:?} on {engine:?}");
        assert_eq!(route.map(|route| route.distance()), ways[target as usize].map(|way| way.distance));
    }
    Ok(())
}

#[test]
fn parents_and_routes_take_the_fewest_edges_and_then_the_first_parent() -> Result<()> {
    let weighings: [fn(u64, u64) -> f64; 4] = [
        |_, _| 2.0,
        |from, to| ((from + to) % 4) as f64,
        |from, to| (1 + (from * to) % 1000) as f64 / 8.0,
        // These can be negative, and no cycle of them is. No two paths tie.
        |from, to| ((7919 * from + to).pow(2) % 1_000_003) as f64 + 5e5 * ((to % 5) as f64 - (from % 5) as f64),
    ];
    let one_thread = Engine::builder().backend(Backend::Cpu).threads(1).build()?;
    let mut runs = vec![(&cpus()[0], 60, 60), (&one_thread, 2000, 100)];
    runs.extend(gpu().map(|engine| if is_emulated() { (engine, 60, 1) } else { (engine, 6000, 8) }));
    for (engine, size, targets) in runs {
        for (number, weigh) in weighings.into_iter().enumerate() {
            let edges = random_edges(size, 3 * size).into_iter().map(|(from, to)| (from, to, weigh(from, to)));
            let matrix = Matrix::from_triples_with((size, size), edges, Min)?;
            check(&Graph::from_matrix(&matrix, Direction::Directed)?, targets, engine)?;
            if number < 3 {
                check(&Graph::from_matrix(&matrix, Direction::Undirected)?, targets, engine)?;
            }
        }
    }
    Ok(())
}

#[test]
fn a_route_sees_negative_weights_beyond_its_target() -> Result<()> {
    for engine in cpus().last().into_iter().chain(gpu()) {
        let detour = Graph::from_edges([("a", "b", 1.0), ("a", "far", 9.0), ("far", "b", -8.5)], Direction::Directed)?;
        let route = detour.shortest_route("a", "b", engine)?.unwrap();
        assert_eq!(Vec::from_iter(route.iter()), [("a".into(), 0.0), ("far".into(), 9.0), ("b".into(), 0.5)]);
        assert!(detour.shortest_route("b", "a", engine)?.is_none());
        assert!(matches!(detour.shortest_route("a", "c", engine), Err(Error::UnknownVertex { .. })));

        for direction in [Direction::Directed, Direction::Undirected] {
            let far_loop = Graph::from_edges([(1, 2, 1.0), (2, 3, 9.0), (3, 3, -1.0)], direction)?;
            assert!(matches!(far_loop.shortest_route(1, 2, engine), Err(Error::NegativeCycle { .. })));
            let overflow = Graph::from_edges([(1, 2, 1e308), (2, 3, 1.1e308)], direction)?;
            assert!(matches!(overflow.shortest_route(1, 3, engine), Err(Error::TooLarge(_))));
        }
        let apart = Graph::from_edges([(1, 2, 1e308), (2, 1, 1e308), (3, 4, 1.0)], Direction::Directed)?;
        assert!(apart.shortest_route(3, 1, engine)?.is_none());
        let zero_cycle = Graph::from_edges([(0, 1, 0.3), (1, 2, 0.6), (2, 0, -0.9)], Direction::Directed)?;
        let tree = zero_cycle.shortest_path_tree(0, engine)?;
        assert_eq!([tree.parent(0)?, tree.parent(2)?], [Some(0.into()), Some(1.into())]);
    }
    Ok(())
}

#[test]
fn a_route_through_a_small_world_reaches_few_vertices() -> Result<()> {
    let engine = Engine::builder().backend(Backend::Cpu).threads(1).build()?;
    let size = 20_000;
    let both_ways = random_edges(size, 4 * size).into_iter().flat_map(|(from, to)| [(from, to), (to, from)]);
    // Sums of tenths are rounded, and tie only if they are added in the right order.
    let triples = both_ways.map(|(from, to)| (from, to, (1 + (from + to) % 4) as f64 / 10.0));
    let weights = Matrix::from_triples_with((size, size), triples, Min)?.assume_symmetric()?;
    let seed = Vector::from_pairs(size, [(7, 0.0)])?;
    let (distances, parents) = seed.propagate(&weights, (Min, Plus)).run_with_parents::<u64>(&engine)?;
    for target in Random(1).spread(200, 0..size) {
        let (stops, burble) = with_burble(|| weights.shortest_route(7, target).eval(&engine));
        let stops = stops?;
        assert!(burble.chose("route", "from both ends") && !burble.ran("relaxation"), "{burble}");
        assert_eq!(stops.last().copied(), distances.get(target)?.map(|distance| (target, distance)));
        for step in stops.windows(2) {
            assert_eq!(parents.get(step[1].0)?, Some(step[0].0));
        }
    }
    assert!(matches!(weights.shortest_route(0, size).eval(&engine), Err(Error::IndexOutOfRange { .. })));
    assert!(matches!(weights.filled(-1.0).shortest_route(0, 1).eval(&engine), Err(Error::Domain(_))));
    Ok(())
}
