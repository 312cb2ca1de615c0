# Fetches the weights (47 MB, Apache 2.0) into ./resnet18.a1_in1k, unless they are there: cmake -P download.cmake
file(DOWNLOAD https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/model.safetensors
     resnet18.a1_in1k/model.safetensors TLS_VERIFY ON
     EXPECTED_HASH SHA256=80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612)
