"""Text to syntax trees and back: formulas, domains, conditions, and the claims they make."""
