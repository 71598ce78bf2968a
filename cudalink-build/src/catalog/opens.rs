//! Who opens what at run time. None of these edges shows in `DT_NEEDED`.

use super::FileName;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// The opener is useless without it.
    Always,
    /// Some editions leave it out, or only some calls use it.
    Optional,
    /// Whole editions do without it, as conda's cuDNN does, so its absence is not worth a word.
    Extra,
    /// Needed by programs that call one of the opener's functions with such a word in its name.
    ByCalls(&'static [&'static str]),
}

#[derive(Debug)]
pub struct Opens {
    pub opener: &'static str,
    /// The opener's soname number, where the edge exists in one line of releases only.
    pub opener_abi: Option<u32>,
    /// The stem of the opened file.
    pub opened: &'static str,
    pub need: Need,
    /// Whether it is opened by a path beside the opener, rather than searched for.
    pub beside: bool,
}

const fn edge(opener: &'static str, opened: &'static str, need: Need) -> Opens {
    Opens { opener, opener_abi: None, opened, need, beside: false }
}

const fn cudnn(abi: u32, opened: &'static str, need: Need) -> Opens {
    Opens { opener_abi: Some(abi), ..edge("cudnn", opened, need) }
}

const fn provider(opened: &'static str) -> Opens {
    Opens { beside: true, ..edge("onnxruntime", opened, Need::Optional) }
}

const CNN_CALLS: &[&str] = &["Convolution", "FusedOps", "CnnVersionCheck"];
const ADV_CALLS: &[&str] = &["RNN", "Attn", "CTCLoss", "SeqData", "AdvVersionCheck"];
#[rustfmt::skip]
const OPS_CALLS: &[&str] = &[
    "Tensor", "Filter", "Activation", "Pooling", "Softmax", "Dropout", "LRN", "Normalization", "SpatialTf",
    "SpatialTransformer", "Reduction", "Im2Col", "TransformDest", "OpsVersionCheck",
];

use Need::{Always, ByCalls, Extra, Optional};

#[rustfmt::skip]
static OPENS: &[Opens] = &[
    edge("cudart", "cuda", Always),
    edge("nvrtc", "nvrtc-builtins", Always),
    edge("cublasLt", "nvrtc", Optional),

    cudnn(9, "cudnn_graph", Always),
    cudnn(9, "cudnn_ops", ByCalls(OPS_CALLS)),
    cudnn(9, "cudnn_cnn", ByCalls(CNN_CALLS)),
    cudnn(9, "cudnn_adv", ByCalls(ADV_CALLS)),
    cudnn(9, "cudnn_ext", Optional),
    edge("cudnn_graph", "cudnn_heuristic", Optional),
    edge("cudnn_graph", "cudnn_engines_precompiled", Optional),
    edge("cudnn_graph", "cudnn_engines_runtime_compiled", Optional),
    edge("cudnn_graph", "cudnn_engines_tensor_ir", Extra),
    edge("cudnn_graph", "nvrtc", Optional),
    edge("cudnn_adv", "cublasLt", Optional),
    edge("cudnn_engines_precompiled", "cublasLt", Optional),

    cudnn(8, "cudnn_ops_infer", Always),
    cudnn(8, "cudnn_ops_train", Optional),
    cudnn(8, "cudnn_cnn_infer", ByCalls(CNN_CALLS)),
    cudnn(8, "cudnn_cnn_train", Optional),
    cudnn(8, "cudnn_adv_infer", ByCalls(ADV_CALLS)),
    cudnn(8, "cudnn_adv_train", Optional),
    edge("cudnn_ops_infer", "cublas", Optional),
    edge("cudnn_ops_infer", "nvrtc", Optional),

    // Only building an engine needs the resources; running one does not.
    edge("nvinfer", "nvinfer_builder_resource", ByCalls(&["createInferBuilder"])),
    edge("torch_cuda", "torch_cuda_linalg", Optional),

    provider("onnxruntime_providers_shared"),
    provider("onnxruntime_providers_cuda"),
    provider("onnxruntime_providers_tensorrt"),
    edge("onnxruntime_providers_cuda", "cudnn", Always),
    edge("onnxruntime_providers_cuda", "cufft", Optional),
    edge("onnxruntime_providers_cuda", "nvrtc", Optional),
];

/// What the library with this file name opens.
pub fn opened_by(name: FileName<'_>) -> impl Iterator<Item = &'static Opens> {
    // A line of releases newer than any here is taken to work like the newest.
    let abi = name.abi().map(|abi| abi.min(9));
    OPENS
        .iter()
        .filter(move |e| name.has_stem(e.opener) && (e.opener_abi.is_none() || e.opener_abi == abi))
}

pub(super) fn is_opened(name: &FileName<'_>) -> bool {
    // TensorRT has one resource file for each GPU.
    OPENS.iter().any(|edge| name.has_stem(edge.opened))
        || name.stem.starts_with("nvinfer_builder_resource")
}
