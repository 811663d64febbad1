import os
import subprocess
import sys


def test_the_runtime_for_models_loads_with_its_telemetry_off():
    watch = """
import os, sys
seen = []
sys.addaudithook(lambda event, about: event == "import" and about[0] == "onnxruntime"
                 and seen.append(os.environ.get("ORT_DISABLE_TELEMETRY")))
import anchorline.search.models
print(seen[0])
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    done = subprocess.run([sys.executable, "-c", watch], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "1\n"
