"""Small ONNX models from text, and the checks that hold each stage of their compilation to the one before."""

import numpy as np
import onnx
import onnx_ir as ir
import onnxruntime
from onnx import helper, numpy_helper

from foveate.configs import load_config
from foveate.hw.compiler.graph.evaluation import evaluate, evaluate_real
from foveate.hw.compiler.passes.quantize import quantize
from foveate.hw.cost.programs import compile_graph
from foveate.hw.isa.machine import Machine, MemoryTiming
from foveate.hw.reference.executor import execute
from foveate.hw.reference.schedule import SensorLayout
from foveate.models.importer.convert import import_model

MACHINE = Machine(rows=16, cols=16, double_buffer=True, weight_kib=512, activation_kib=2048)
DRAM = MemoryTiming.of(load_config("paper").dram, 1000)
LAYOUT = SensorLayout.from_config(load_config("paper"))


def normal(*shape, scale=1.0):
    return (scale * np.random.default_rng(shape).normal(size=shape)).astype(np.float32)


def make_model(nodes, *, outputs="y", opset=23, **operands):
    """A model of nodes in ONNX's text form. A tuple is an input's shape, and any other operand a constant."""
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "custom" : 1]>'
    model = onnx.parser.parse_model(f"{header} case () => ({outputs}) {{ {nodes.replace(';', ' ')} }}")
    for name, operand in operands.items():
        if isinstance(operand, tuple):
            model.graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, operand))
        else:
            array = np.asarray(operand)
            array = array.astype(np.float32) if array.dtype == np.float64 else array
            model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def input_shapes(model):
    return [tuple(dim.dim_value for dim in each.type.tensor_type.shape.dim) for each in model.graph.input]


def imported(model):
    return import_model(ir.from_proto(model), input_shapes(model), "net")


def samples_of(shapes, count=2, spread=1.0):
    rng = np.random.default_rng(0)
    return [[rng.normal(0, spread, shape).astype(np.float32) for shape in shapes] for _ in range(count)]


def run_onnxruntime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {each.name: x for each, x in zip(model.graph.input, inputs, strict=True)})


def operators(network):
    return [type(node.operator).__name__ for node in network.graph.nodes]


def check_float(network, inputs, expected, tolerance=1e-4):
    results = network.tensors(evaluate(network.graph, network.matrices(inputs)))
    for result, wanted in zip(results, expected, strict=True):
        assert result.shape == wanted.shape
        assert 0 < np.abs(wanted).max() < np.inf, "the reference says nothing"
        np.testing.assert_allclose(result, wanted, rtol=0, atol=tolerance * np.abs(wanted).max())


def check_program(integer, matrices):
    inputs = {name: integer.inputs[name].numbers.encode(real) for name, real in matrices.items()}
    program = compile_graph(integer, MACHINE, DRAM).program
    memory = program.with_inputs(program.memory(), inputs)
    results = program.named(execute(program.instructions, memory, MACHINE, LAYOUT).memory)
    for name, expected in evaluate(integer, inputs).items():
        np.testing.assert_array_equal(results[name], expected)


def check_stages(network, samples, expected, *, tolerance=1e-4, integer_tolerance=0.04):
    """Checks the float graph, the integer graph and the program on the first sample, which gives `expected`.

    A byte of a normal variable is 1% off, and a layer rounds its input, its weights and its output.
    """
    check_float(network, samples[0], expected, tolerance)
    # Repeated samples leave calibration no margin for unseen inputs, which at these sizes would cost bits.
    integer = quantize(network.graph, list(map(network.matrices, samples)) * 4, 4 * len(samples)).integer
    matrices = network.matrices(samples[0])
    for result, wanted in zip(network.tensors(evaluate_real(integer, matrices)), expected, strict=True):
        error = np.linalg.norm(result - wanted) / max(np.linalg.norm(wanted), 1e-9)
        assert error <= integer_tolerance, f"the integers are {error:.3f} off in\n{integer}"
    check_program(integer, matrices)


def check(nodes, *, tolerance=1e-4, integer_tolerance=0.04, spread=1.0, **operands):
    """Holds every stage of a model to onnxruntime, and returns the imported network."""
    model = make_model(nodes, **operands)
    network, samples = imported(model), samples_of(input_shapes(model), spread=spread)
    expected = run_onnxruntime(model, samples[0])
    check_stages(network, samples, expected, tolerance=tolerance, integer_tolerance=integer_tolerance)
    return network
