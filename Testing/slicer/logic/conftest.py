import pytest


@pytest.fixture(autouse=True)
def scene():
    """An empty MRML scene, which is `slicer.mrmlScene`."""
    from Testing.slicer.logic.mrml import application

    scene = application().GetMRMLScene()
    yield scene
    scene.Clear()
