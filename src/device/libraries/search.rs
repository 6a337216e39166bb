//! The places where NVIDIA's libraries may be, in the order in which they are tried.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::host::lock;

static ADDED_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The variable that lists folders for the system's loader.
pub(super) const LOADER_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };

/// Where Linux distributions, WSL, container runtimes and NixOS keep the libraries. The loader's own search gives only
/// the first file of a name, so these are listed in case that one does not suit.
const SYSTEM_FOLDERS: [&str; 7] = [
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
    "/usr/lib/wsl/lib",
    "/usr/local/nvidia/lib64",
    "/run/opengl-driver/lib",
];

/// The folders for libraries below the root of a CUDA toolkit, a conda environment, or one of NVIDIA's wheels.
const LIBRARY_SUBFOLDERS: &[&str] = match cfg!(windows) {
    true => &["bin/x64", "bin/x86_64", "bin", "Library/bin/x64", "Library/bin"],
    false => &["lib64", "lib"],
};

/// What NVIDIA's wheels install below `site-packages`. Those for CUDA 13 share one folder.
const WHEEL_ROOTS: [&str; 3] = ["nvidia/cu13", "nvidia/cuda_nvrtc", "nvidia/cublas"];

/// Makes this process look in `folder` for NVRTC and cuBLAS before it looks anywhere else. Folders are tried in the
/// order in which they were added. Call it before the GPU is started.
///
/// The folder may hold the libraries itself, or be a Python `site-packages` folder with NVIDIA's wheels in it.
pub fn add_library_folder(folder: impl Into<PathBuf>) {
    lock(&ADDED_FOLDERS).push(folder.into());
}

/// The files with any of these names, in the order of the search. The names themselves are among them, where the
/// system's own search has its turn.
pub(super) fn candidates(names: &[String]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    let mut add = |folder: &Path| {
        for name in names {
            let path = folder.join(name);
            let is_bare_name = folder.as_os_str().is_empty();
            if (is_bare_name || path.is_file()) && !paths.contains(&path) {
                paths.push(path);
            }
        }
    };
    for folder in chosen_folders() {
        add(&folder);
    }
    add(Path::new(""));
    for folder in installed_folders() {
        add(&folder);
    }
    paths
}

/// The folders that the program or its user has named for libraries.
fn chosen_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for folder in lock(&ADDED_FOLDERS).iter() {
        folders.push(folder.clone());
        folders.extend(wheel_folders(folder));
    }
    folders.extend(listed_in(LOADER_PATH));
    folders
}

/// The folders that installers use: the system's, a toolkit's, conda's and pip's.
fn installed_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    let mut roots = [listed_in("CUDA_HOME"), listed_in("CUDA_PATH")].concat();
    if cfg!(unix) {
        folders.extend(SYSTEM_FOLDERS.map(PathBuf::from));
        roots.push("/usr/local/cuda".into());
    }
    roots.extend(listed_in("CONDA_PREFIX"));
    for root in roots {
        folders.extend(library_folders(&root));
    }
    for packages in site_packages() {
        folders.extend(wheel_folders(&packages));
    }
    folders
}

/// The folders where pip may have installed packages.
fn site_packages() -> Vec<PathBuf> {
    let mut prefixes = [listed_in("VIRTUAL_ENV"), listed_in("CONDA_PREFIX")].concat();
    // Any Python on the path keeps its packages beside its `bin` folder. Relative entries are left out, so that the
    // folder where a program happens to run does not decide which code it loads.
    for programs in listed_in("PATH").iter().filter(|folder| folder.is_absolute()) {
        prefixes.extend(programs.parent().map(PathBuf::from));
    }
    // `pip install --user` has a prefix of its own.
    if cfg!(windows) {
        for data in listed_in("APPDATA") {
            prefixes.push(data.join("Python"));
        }
    } else if let Some(home) = env::home_dir() {
        prefixes.push(home.join(".local"));
    }

    let mut folders = listed_in("PYTHONPATH");
    for prefix in prefixes {
        let libraries = match cfg!(windows) {
            true => [vec![prefix.join("Lib")], python_folders(&prefix)].concat(),
            false => python_folders(&prefix.join("lib")),
        };
        for library in libraries {
            folders.push(library.join("site-packages"));
            folders.push(library.join("dist-packages"));
        }
    }
    folders
}

/// The entries of `parent` with names such as `python3.12`, in order of name.
fn python_folders(parent: &Path) -> Vec<PathBuf> {
    let Ok(entries) = parent.read_dir() else { return Vec::new() };
    let mut folders = Vec::new();
    for entry in entries.flatten() {
        if entry.file_name().to_string_lossy().to_lowercase().starts_with("python3") {
            folders.push(entry.path());
        }
    }
    folders.sort();
    folders
}

fn wheel_folders(site_packages: &Path) -> Vec<PathBuf> {
    WHEEL_ROOTS.iter().flat_map(|root| library_folders(&site_packages.join(root))).collect()
}

fn library_folders(root: &Path) -> Vec<PathBuf> {
    LIBRARY_SUBFOLDERS.iter().map(|subfolder| root.join(subfolder)).collect()
}

/// The paths in an environment variable, without the empty ones.
fn listed_in(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect()
}
