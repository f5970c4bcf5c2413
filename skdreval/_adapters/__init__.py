"""What a user's estimator embeds, from which space, in which geometry and at what size; and fresh fits of it."""
