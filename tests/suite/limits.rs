//! A request past the memory or the processor is refused at once, with its cause.

use maskmul::Engine;

use crate::cli::{fail, maskmul, samples};

#[cfg(target_os = "linux")]
#[test]
fn a_graph_past_the_memory_is_refused_and_one_within_it_is_made() {
    use crate::outputs::shell;

    let folder = samples();
    for (limit, graph) in [("-v", "kron28"), ("-v", "road28 --oriented"), ("-v", "urand21"), ("-d", "collab22")] {
        let done = shell(folder.path(), &format!("ulimit {limit} 800000; m generate {graph} --threads 1 -o g.npz"));
        let said = String::from_utf8_lossy(&done.stderr);
        assert!(done.status.code() == Some(1) && said.contains(&format!("under `ulimit {limit}`")), "{graph}: {said}");
    }
    assert!(shell(folder.path(), "ulimit -v 800000; m generate kron10 --threads 1 -o g.npz").status.success());
}

#[test]
fn far_more_threads_than_cores_are_refused() {
    let too_many = 257.max(4 * std::thread::available_parallelism().unwrap().get() + 1);
    for threads in [0, too_many] {
        let (code, said) = fail(&mut maskmul(samples().path(), &format!("triangles friends.txt --threads {threads}")));
        assert!(code == 2 && said.contains("use 1 to"), "{said}");
        assert!(Engine::builder().threads(threads).build().is_err());
    }
    assert!(Engine::check_threads(too_many - 1).is_ok());
}
