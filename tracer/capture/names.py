"""The names by which capture tells the backend's functions apart. minitorch has the same, unless noted."""

from tracer.trace.events import HookKind, Kind
from tracer.trace.tables import Way

# Submodules, relative to the backend's package.
MODULE_FILE = "nn.modules.module"
FUNCTIONAL = "nn.functional"
FFT = "fft"  # one file, whose imports are no ops of its own
HANDLE_FILE = "utils.hooks"
OP_BASE = ("_graph", "Op")  # minitorch only: its `forward` is a kernel, its `backward` a node
NODE_CLOCK = ("_node", "clock")  # minitorch only: it numbers the nodes
OPTIMIZER_BASE = ("optim.optimizer", "Optimizer")
DEVICE_COUNT = ("_device", "device_count")  # minitorch only: simulated accelerators

# Where functions live, and how users spell that place. The first match names a function.
NAMESPACES = {
    FUNCTIONAL: "F",
    "nn.init": "nn.init",
    "nn.utils": "nn.utils",
    "autograd": "autograd",
    FFT: "torch.fft",
    MODULE_FILE: "nn.modules.module",
    "": "torch",
}
TENSOR_NAMESPACE = "Tensor"
OPTIMIZER_NAMESPACE = "optim"
NATIVE_OP_OWNER = "_VariableFunctionsClass."
NATIVE_OP_MODULES = {"torch._C._nn", "torch._C._linalg", "torch._C._fft", "torch._C._special"}

METHOD_KINDS: dict[str, Kind] = {"__init__": "init", "forward": "forward"}
# Module's own methods that have a kind of their own. Only Module's count, not an override.
MODULE_METHOD_KINDS: dict[str, Kind] = {
    "__setattr__": "setattr",
    "__getattr__": "getattr",
    "add_module": "add_module",
    "register_parameter": "register",
    "register_buffer": "register",
    "_wrapped_call_impl": "call",
    "_forward_unimplemented": "forward",
}
# Of a class under `as_module`.
OWN_METHOD_KINDS: dict[str, Kind] = MODULE_METHOD_KINDS | {"__call__": "call"}
OWN_HOOKS: tuple[HookKind, ...] = ("forward_pre", "forward")
CALL_IMPL = "_call_impl"
FORWARD_CALLERS = {CALL_IMPL, "_call_with_hooks"}
SCRIPT_ATTRIBUTE = "_c"  # of a module whose `forward` is TorchScript
SET_STATE = "__setstate__"
COMPILERS_SET_STATE = "patched_setstate"  # once torch.compile has run, it stands before Module's
REPLICATE = "_replicate_for_data_parallel"
REMOVE_HANDLE = "RemovableHandle.remove"
SWAP_TENSORS = "swap_tensors"  # refuses tensors that have weak references, such as ours
NON_PERSISTENT = "_non_persistent_buffers_set"
LAZY_TENSORS = ("UninitializedParameter", "UninitializedBuffer")
MIXIN_SUFFIX = "Mixin"

# Methods that touch one named entry, and methods that touch none: neither needs a full comparison.
NAMED_WRITERS = {"__setattr__", "__delattr__", "add_module", "register_parameter", "register_buffer"}
READERS = {
    "__getattr__", "__getitem__", "__len__", "__iter__", "__contains__", "_get_name", CALL_IMPL,
    "_conv_forward", "_check_input_dim",
    "_release_name", "_run_registration_hooks",  # parts of minitorch's writers, whose changes these are
}  # fmt: skip

HOOK_DICTS: dict[HookKind, str] = {
    "forward_pre": "_forward_pre_hooks",
    "forward": "_forward_hooks",
    "backward_pre": "_backward_pre_hooks",
    "backward": "_backward_hooks",
    "state_dict_pre": "_state_dict_pre_hooks",
    "state_dict": "_state_dict_hooks",
    "load_pre": "_load_state_dict_pre_hooks",
    "load_post": "_load_state_dict_post_hooks",
}
CALL_HOOKS: tuple[HookKind, ...] = ("forward_pre", "forward", "backward_pre", "backward")
GLOBAL_PREFIX = "_global"
WITH_KWARGS_SUFFIX = "_with_kwargs"
REGISTRATION_HOOK_DICTS = (
    "_global_module_registration_hooks",
    "_global_parameter_registration_hooks",
    "_global_buffer_registration_hooks",
)

HOOK_REGISTRARS: dict[str, HookKind] = {
    "register_forward_pre_hook": "forward_pre",
    "register_forward_hook": "forward",
    "register_full_backward_pre_hook": "backward_pre",
    "register_full_backward_hook": "backward",
    "register_backward_hook": "backward",
    "register_state_dict_pre_hook": "state_dict_pre",
    "register_state_dict_post_hook": "state_dict",
    "_register_state_dict_hook": "state_dict",
    "register_load_state_dict_pre_hook": "load_pre",
    "_register_load_state_dict_pre_hook": "load_pre",
    "register_load_state_dict_post_hook": "load_post",
    "register_module_forward_pre_hook": "forward_pre",
    "register_module_forward_hook": "forward",
    "register_module_full_backward_pre_hook": "backward_pre",
    "register_module_full_backward_hook": "backward",
    "register_module_backward_hook": "backward",
    "register_module_module_registration_hook": "registration",
    "register_module_parameter_registration_hook": "registration",
    "register_module_buffer_registration_hook": "registration",
    "register_hook": "tensor",
    "register_post_accumulate_grad_hook": "tensor",
}

# The functions that call hooks, by qualified name, and the kinds that each may be calling.
# Where there are two, the first runs before the real work and the second after it.
HOOK_CALLERS: dict[str, tuple[HookKind, ...]] = {
    "Module._call_impl": ("forward_pre", "forward"),
    "Module._call_impl.<locals>.inner": ("forward_pre", "forward"),
    "BackwardHook.setup_output_hook.<locals>.fn.<locals>.hook": ("backward_pre", "backward"),
    "BackwardHook._set_user_hook.<locals>.hook": ("backward",),
    "Module.state_dict": ("state_dict_pre", "state_dict"),
    "Module._load_from_state_dict": ("load_pre",),
    "Module.load_state_dict.<locals>.load": ("load_post",),
    "Module.__setattr__": ("registration",),
    "Module.add_module": ("registration",),
    "Module.register_parameter": ("registration",),
    "Module.register_buffer": ("registration",),
    "_WrappedHook.__call__": ("load_pre", "backward"),
    # minitorch's, where they differ:
    "Module._run_forward_pre_hooks": ("forward_pre",),
    "Module._run_forward_hooks": ("forward",),
    "Module._run_always_called_hooks": ("forward",),
    "BackwardHook._run_backward_pre_hooks": ("backward_pre",),
    "BackwardHook._run_backward_hooks": ("backward",),
    "_LegacyBackwardHook.run_backward_hook": ("backward",),
    "Module._run_state_dict_pre_hooks": ("state_dict_pre",),
    "Module._run_state_dict_hooks": ("state_dict",),
    "Module._run_load_state_dict_post_hooks": ("load_post",),
    "Module._run_registration_hooks": ("registration",),
    "_run_tensor_hooks": ("tensor",),
    "_run_post_accumulate_grad_hooks": ("tensor",),
    "_run_node_prehooks": ("tensor",),
    "_run_node_hooks": ("tensor",),
}
HOOK_VARIABLES = ("hook", "user_hook", "user_pre_hook")
LATE_HOOK_VARIABLE = "user_hook"  # set only once BackwardHook is past its pre-hooks
HOOK_WRAPPER = "_WrappedHook"  # holds the user's hook as `.hook`, and its module weakly
RUN_ENGINE = "run_backward"  # which function calls it differs between releases
WORK_BETWEEN_HOOKS = "_save_to_state_dict"

# Which of a hook's arguments its result stands in for. Other kinds cannot replace anything.
REPLACED_ARGUMENT: dict[HookKind, int] = {
    "forward_pre": 1,
    "forward": 2,
    "backward_pre": 1,
    "backward": 1,
    "state_dict": 1,
    "registration": 2,
    "tensor": 0,
}

LEAF_NODE = "AccumulateGrad"
BACKWARD_ENTRIES = {("Tensor", "backward"), ("autograd", "backward"), ("autograd", "grad")}
STATE_FUNCTIONS = {("torch", "save"), ("torch", "load")}
OPTIMIZER_STEP = "step"
OPTIMIZER_GATHERERS = ("__init__", "add_param_group")  # these give it parameters
OTHER_OPTIMIZER_METHODS = ("zero_grad", "state_dict", "load_state_dict")
CLASSIFICATION_LOSSES = {"cross_entropy", "nll_loss"}
LOAD, LOAD_ONE = "load_state_dict", "_load_from_state_dict"
FREEZE = "requires_grad_"
LOSS_SUFFIXES = ("_loss", "cross_entropy", "_with_logits", "kl_div")

# Module methods that return the module, so that `net = Net().to(device)` still names it.
SELF_RETURNING = {
    "to", "cuda", "cpu", "float", "double", "half", "bfloat16", "type",
    "train", "eval", "apply", "requires_grad_",
}  # fmt: skip

SPECIAL_METHODS = (
    {
        f"__{prefix}{name}__"
        for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor")
        for prefix in ("", "r", "i")
    }
    | {
        f"__{name}__"
        for name in ("neg", "abs", "invert", "eq", "ne", "lt", "le", "gt", "ge", "getitem", "setitem")
    }
    | {"__rdiv__", "__float__", "__int__", "__bool__", "__index__", "__array__"}
)

# Questions about a tensor or the library, which compute nothing.
QUERY_PREFIXES = ("is_", "get_", "set_", "has_", "_is_", "_has_")
QUERIES = {
    "size", "dim", "ndimension", "numel", "nelement", "stride", "storage_offset", "data_ptr", "element_size",
    "storage", "untyped_storage", "typename", "result_type", "promote_types", "can_cast", "broadcast_shapes",
    "finfo", "iinfo", "calculate_gain", "assert_int_or_pair", "handle_torch_function", "_parse_to",
    "no_grad", "enable_grad", "inference_mode", "compile", "_make_subclass",
}  # fmt: skip

# Tensor methods whose inner ops are details of the library.
SILENT_TENSOR_METHODS = {"__repr__", "__str__", "__format__", "__deepcopy__", "__reduce_ex__"}

# ---- What ops do to their operands

# With a name that ends in one underscore, an op changes its first argument. So do these.
IN_PLACE_METHODS = {"__setitem__"} | {
    f"__i{name}__" for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
}
NOT_IN_PLACE = {"requires_grad_", "detach_", "share_memory_"}  # despite their names
IN_PLACE_FLAG, OUT_ARGUMENT, INDEX_ARGUMENT, DATA_ARGUMENT = "inplace", "out", "key", "data"
# A norm that uses the batch's statistics changes these, and no version counter tells.
RUNNING_STATISTICS = ("running_mean", "running_var")
USES_BATCH_STATISTICS = ("training", "use_input_stats")
INITIALISERS = "nn.init"  # the namespace whose functions overwrite what they are given

VIEW_ATTRIBUTES = {"T", "mT", "H", "mH"}
PACKAGE_SPELLINGS = {
    "torch",
    "minitorch",
    "F",
    "nn",
}  # minitorch has one function for `torch.f(x)` and `x.f()`
BLANK_MAKERS = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
SUBSCRIPTS = ("__getitem__", "__setitem__")  # their operands are not read: one may be a whole data set
OVERWRITING = {"copy_", "fill_", "zero_", "uniform_", "normal_"}  # nor is what these overwrite
COPYING = {"clone", "stack", "cat", "index", "eq", "any", "relu", "relu_"}  # they make no NaN or infinity
REARRANGING = {
    "view", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "squeeze", "unsqueeze",
    "t", "transpose", "permute", "movedim", "detach", "__matmul__",
}  # fmt: skip
NO_NEW_NUMBERS = {*COPYING, *REARRANGING, "contiguous", "item"} - {"__matmul__"}  # of Tensor's methods

WAYS_OUT: dict[str, Way] = {
    **dict.fromkeys(("item", "tolist", "__float__", "__int__", "__bool__", "__index__"), "to_python"),
    **dict.fromkeys(("numpy", "__array__"), "to_numpy"),
}
WAYS_IN = {"tensor", "as_tensor", "asarray", "new_tensor", "from_numpy"}

# Native methods that run no operator when there is nothing to do, and then give the tensor itself.
MAY_RETURN_SELF = {
    "to", "cpu", "cuda", "type_as", "contiguous", "flatten", "float", "double", "half", "bfloat16",
    "long", "int", "short", "char", "byte", "bool", "resolve_conj", "resolve_neg", "conj", *NOT_IN_PLACE,
}  # fmt: skip

# ---- Where the recorder steps aside, on PyTorch

HIGHER_ORDER_FOLDER = "_higher_order_ops/"
# By the start of "path in the package:function". Without a reason, it only changes who else is listening.
ASIDE = {
    "utils/_python_dispatch.py": None,
    "autograd/profiler": None,
    "profiler/": None,
    HIGHER_ORDER_FOLDER: "a higher-order operator",
    "_functorch/vmap.py": "torch.func",
    "_functorch/eager_transforms.py": "torch.func",
    "jit/_trace.py:trace": "torch.jit.trace",
    "jit/_trace.py:_get_trace_graph": "torch.jit.trace",
    "export/__init__.py:export": "torch.export",
    "export/_trace.py:_export": "torch.export",
    "onnx/__init__.py:export": "torch.onnx",
}
HIGHER_ORDER_CALL = "HigherOrderOperator.__call__"
COMPILED_CALL = (
    "_TorchDynamoContext.__call__.<locals>.compile_wrapper",
    "_TorchDynamoContext.__call__.<locals>._fn",
)

# ---- Loops

FETCHERS = {"_BaseDataLoaderIter.__next__", "_Epoch.__next__"}  # the second is minitorch's
DATASET_BASE, LOSS_BASE = "Dataset", "_Loss"
SCALE, SCALE_FACTOR = "GradScaler.scale", "_scale"
CLEAR = "zero_grad"
LOADER_METHODS = ("DataLoader.__init__", "DataLoader.__iter__")
SCHEDULERS, SCHEDULER_METHODS = "lr_scheduler", ("__init__", "step")  # a part of their files' paths
STATE_DICT, SAVE = "state_dict", "save"
RESETS = {LOAD, "reset_parameters", "apply"}  # they may give a model other weights
PARAMETRIZE = "nn.utils.parametrize"
BETWEEN_LOOPS = {"train", "eval", LOAD}  # unlike `parameters()`, these seldom come in the middle of a round

# These need only singular values or eigenvalues. Under a dispatch mode PyTorch computes the vectors too, with
# an algorithm that gives other digits, so the recorder switches that off again.
NEED_NO_VECTORS = {
    "linalg_svdvals", "linalg_eigvalsh", "linalg_cond", "linalg_matrix_norm", "linalg_norm",
    "linalg_matrix_rank", "nuclear_norm",
}  # fmt: skip
