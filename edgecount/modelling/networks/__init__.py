"""The papers' networks and their edge forms, in torch."""
