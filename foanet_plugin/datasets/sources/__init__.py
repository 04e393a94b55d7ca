"""Where pairs come from: published layouts, users' folders, and photographs to degrade."""
