"""From objects back to the cameras: feedback, camera reliability and occlusion maps."""
